//! Wrappers that say in which order a vector is stored, so that the compiler checks it.

/// A vector whose element `i` is at index `i`.
#[derive(Clone, Copy, Debug)]
pub struct Natural<S>(pub S);

/// A vector of `2^k` elements whose element `i` is at the reversal of `i`'s `k` bits.
#[derive(Clone, Copy, Debug)]
pub struct BitReversed<S>(pub S);

/// [`Natural`] or [`BitReversed`], around storage of type `S`.
pub trait Ordered<S> {
    /// Whether this is [`BitReversed`].
    const REVERSED: bool;

    /// Declares that `storage` is in this order.
    fn wrap(storage: S) -> Self;

    /// The storage.
    fn into_inner(self) -> S;
}

macro_rules! ordered {
    ($($order:ident: $reversed:literal),*) => {$(
        impl<S> Ordered<S> for $order<S> {
            const REVERSED: bool = $reversed;

            fn wrap(storage: S) -> Self {
                Self(storage)
            }

            fn into_inner(self) -> S {
                self.0
            }
        }
    )*};
}

ordered!(Natural: false, BitReversed: true);
