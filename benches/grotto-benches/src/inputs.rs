//! Seeded inputs, made once at the largest size. Smaller cases use their prefixes.

use anyhow::{Result, ensure};
use blstrs::Scalar;
use ff::Field;
use gpu_device::{Buffer, Slice, Stream};
use gpu_msm::{Bases, FixedBase, Fr, Msm, Point, Raw, SameBits, Scalars};
use pinned_mem::Ring;
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};
use rayon::prelude::*;

/// Scalars that are drawn from one random stream, and summed as one.
const RUN: usize = 1 << 14;

/// How scalars are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// From the whole field.
    Uniform,
    /// One full-width value throughout.
    Equal,
    /// Zero or one.
    Bits,
    /// 98.7% bits and the rest uniform, as in a PoRep witness.
    Witness,
}

impl Distribution {
    /// Every distribution.
    pub const ALL: [Self; 4] = [Self::Uniform, Self::Equal, Self::Bits, Self::Witness];

    /// Its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Equal => "equal",
            Self::Bits => "bits",
            Self::Witness => "witness-like",
        }
    }

    /// `len` scalars. Shorter vectors of one seed are prefixes of longer ones.
    pub fn scalars(self, len: usize, seed: u64) -> Vec<Scalar> {
        let mut scalars = filled(Scalar::ZERO, len);
        self.draw(&mut scalars, seed);
        scalars
    }

    fn draw(self, scalars: &mut [Scalar], seed: u64) {
        let equal = Scalar::random(ChaCha8Rng::seed_from_u64(seed));
        scalars
            .par_chunks_mut(RUN)
            .enumerate()
            .for_each(|(run, scalars)| {
                let mut rng = ChaCha8Rng::seed_from_u64(seed);
                rng.set_stream(run as u64);
                scalars.fill_with(|| match self {
                    Self::Uniform => Scalar::random(&mut rng),
                    Self::Equal => equal,
                    Self::Witness if rng.next_u32() % 1000 < 13 => Scalar::random(&mut rng),
                    Self::Bits | Self::Witness => {
                        [Scalar::ZERO, Scalar::ONE][rng.next_u32() as usize & 1]
                    }
                });
            });
    }
}

/// A vector whose pages all cores have touched: one core takes seconds over gigabytes.
fn filled<T: Copy + Send>(value: T, len: usize) -> Vec<T> {
    rayon::iter::repeat_n(value, len).collect()
}

/// The scalars of a sum, with the result that they must give.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, P: Point> {
    /// The scalars.
    pub scalars: Slice<'a, Fr>,
    sum: P::Curve,
}

impl<P: Point> Operand<'_, P> {
    /// An error unless `sum` is the right one.
    pub fn check(&self, sum: P::Curve) -> Result<()> {
        ensure!(sum == self.sum, "the sum is wrong");
        Ok(())
    }
}

/// Distinct bases and scalars on the device, for sums of some lengths.
///
/// The bases are known multiples of the generator, so each sum is known from a dot product.
#[derive(Debug)]
pub struct MsmInputs<P: Point> {
    bases: Buffer<Raw<P>>,
    /// Each distribution's scalars, and their sum at each length.
    scalars: Vec<(Distribution, Buffer<Fr>, Vec<P::Curve>)>,
    lens: Vec<usize>,
    /// The scalars of the last distribution, in pageable memory.
    pub host_scalars: Vec<Scalar>,
}

impl<P: Point> MsmInputs<P> {
    /// The seed of every distribution's scalars.
    pub const SCALAR_SEED: u64 = 2;

    /// Inputs for each of `lens`, which ascend, and each of `distributions`.
    pub fn new(stream: &Stream, lens: &[usize], distributions: &[Distribution]) -> Result<Self> {
        let (device, longest) = (stream.device(), lens.last().copied().unwrap_or(0));
        let mut ring = Ring::new(device, Ring::SLOT_BYTES);
        let mut upload = |scalars: &[Scalar]| -> Result<Buffer<Fr>> {
            let mut buffer = device.buffer(longest)?;
            ring.upload(stream, Scalar::as_raw(scalars), buffer.view_mut())?;
            Ok(buffer)
        };

        let logarithms = Distribution::Uniform.scalars(longest, 1);
        let (resident_logarithms, mut bases) = (upload(&logarithms)?, device.buffer(longest)?);
        let mut generator = FixedBase::new(stream, P::generator(), longest)?;
        generator.multiply(resident_logarithms.view(), bases.view_mut())?;

        let (mut host_scalars, mut scalars) = (filled(Scalar::ZERO, longest), Vec::new());
        for &distribution in distributions {
            distribution.draw(&mut host_scalars, Self::SCALAR_SEED);
            let (mut done, mut total) = (0, Scalar::ZERO);
            let sum_to = |&len: &usize| {
                let terms = logarithms[done..len]
                    .par_iter()
                    .zip(&host_scalars[done..len]);
                total += terms.with_min_len(RUN).map(|(a, b)| a * b).sum::<Scalar>();
                done = len;
                P::generator() * total
            };
            let sums = lens.iter().map(sum_to).collect();
            scalars.push((distribution, upload(&host_scalars)?, sums));
        }
        stream.synchronize()?;
        Ok(Self {
            bases,
            scalars,
            lens: lens.to_vec(),
            host_scalars,
        })
    }

    /// The first `len` bases.
    pub fn bases(&self, len: usize) -> Slice<'_, Raw<P>> {
        self.bases.view().slice(0..len)
    }

    /// All the bases, in pageable memory.
    pub fn download_bases(&self, stream: &Stream) -> Result<Vec<P>> {
        let mut bases = filled(P::identity(), self.bases.len());
        let mut ring = Ring::new(stream.device(), Ring::SLOT_BYTES);
        ring.download(stream, self.bases.view(), P::as_raw_mut(&mut bases))?;
        Ok(bases)
    }

    /// The scalars of one of the distributions and lengths that [`Self::new`] was given.
    pub fn operand(&self, distribution: Distribution, len: usize) -> Operand<'_, P> {
        let drawn = self.scalars.iter().find(|drawn| drawn.0 == distribution);
        let (_, scalars, sums) = drawn.expect("a listed distribution");
        Operand {
            scalars: scalars.view().slice(0..len),
            sum: sums[self.lens.binary_search(&len).expect("a listed length")],
        }
    }

    /// Runs a sum of resident bases and scalars, and checks it.
    pub fn run(&self, msm: &mut Msm, operand: &Operand<'_, P>) -> Result<()> {
        let bases = Bases::<P>::Device(self.bases(operand.scalars.len()));
        operand.check(msm.run(bases, Scalars::Device(operand.scalars))?)
    }
}

#[cfg(test)]
mod tests {
    use blstrs::G1Affine;
    use gpu_device::Device;

    use super::*;

    #[test]
    fn a_witness_is_nearly_all_bits() {
        let scalars = Distribution::Witness.scalars(100_000, 7);
        let count = |bit| scalars.iter().filter(|&&scalar| scalar == bit).count();
        for bit in [Scalar::ZERO, Scalar::ONE] {
            assert!((48_700..50_000).contains(&count(bit)));
        }
        assert!((98_500..98_900).contains(&(count(Scalar::ZERO) + count(Scalar::ONE))));
    }

    #[test]
    fn the_known_sums_pass_and_others_fail() -> Result<()> {
        let (stream, lens) = (Device::emulated(1 << 28).stream()?, [5, 16]);
        let inputs = MsmInputs::<G1Affine>::new(&stream, &lens, &Distribution::ALL)?;
        for distribution in Distribution::ALL {
            let [short, long] = lens.map(|len| inputs.operand(distribution, len));
            inputs.run(&mut Msm::new(&stream), &short)?;
            inputs.run(&mut Msm::new(&stream), &long)?;
            assert!(long.check(short.sum).is_err());
        }
        Ok(())
    }
}
