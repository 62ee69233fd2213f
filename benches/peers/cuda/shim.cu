// sppark's MSM and NTT behind a C interface. Device memory is the caller's: both sides work in
// the device's primary context.

#include <cassert>
#include <iostream>
#include <vector>

#include <cooperative_groups.h>
#include <cuda.h>

#include <ff/bls12-381-fp2.hpp>
#include <ff/shfl.cuh>

#include <ec/jacobian_t.hpp>
#include <ec/xyzz_t.hpp>
#include <util/exception.cuh>
#include <util/gpu_t.cuh>
#include <util/rusterror.h>
#include <util/slice_t.hpp>
#include <util/vec2d_t.hpp>

// supraseal-c2 links its own copy of these kernels and their tables into the same binary.
namespace shim {
#define SPPARK_DONT_INSTANTIATE_TEMPLATES
#include <msm/pippenger.cuh>
#include <ntt/ntt.cuh>

template <class Work> RustError::by_value guarded(Work work)
{
    try {
        return work();
    } catch (const cuda_error& error) {
        return RustError{error.code(), error.what()};
    }
}

struct Msm {
    virtual ~Msm() = default;
    virtual RustError run(const void* points, const fr_t* scalars, bool resident, void* sum) = 0;
};

// sppark picks its window and allocates its buckets on construction, so an object suits one length.
template <class Field> class MsmOver : public Msm {
    using Point = jacobian_t<Field>;
    using Bucket = xyzz_t<Field>;
    using Affine = typename Bucket::affine_t;

    size_t count;
    msm_t<Bucket, Point, Affine, fr_t> msm;

public:
    MsmOver(size_t count) : count(count), msm(nullptr, count, sizeof(Affine), 0) {}

    RustError run(const void* untyped, const fr_t* scalars, bool resident, void* sum) override
    {
        Point& out = *static_cast<Point*>(sum);
        auto* points = static_cast<const Affine*>(untyped);
        if (!resident)
            return msm.invoke(out, points, count, scalars);
        // A dev_ptr_t that is made from a pointer does not own it.
        return msm.invoke(out, dev_ptr_t<Affine>(const_cast<Affine*>(points), count), count,
                          dev_ptr_t<fr_t>(const_cast<fr_t*>(scalars), count));
    }
};

// As `Operation` in shim.rs.
enum class Operation : uint32_t { forward, coset, extend_by_1, extend_by_2 };

struct Transforms : NTT {
    static void queue(stream_t& stream, Operation operation, fr_t* values, uint32_t log_len)
    {
        using Order = InputOutputOrder;
        switch (operation) {
        case Operation::forward:
            return Base_dev_ptr(stream, values, log_len, Order::NR, Direction::forward, Type::standard);
        case Operation::extend_by_1:
            // The pair with which supraseal-c2 moves a vector to the coset.
            Base_dev_ptr(stream, values, log_len, Order::NR, Direction::inverse, Type::standard);
            [[fallthrough]];
        case Operation::coset:
            return Base_dev_ptr(stream, values, log_len, Order::RN, Direction::forward, Type::coset);
        case Operation::extend_by_2:
            // The steps of NTT::LDE without its transfers. Its input is the vector's second half.
            fr_t* input = values + (size_t{1} << (log_len - 1));
            Base_dev_ptr(stream, input, log_len - 1, Order::NR, Direction::inverse, Type::standard);
            LDE_launch(stream, values, input, NTTParameters::all()[stream].partial_group_gen_powers,
                       log_len - 1, 1);
            return Base_dev_ptr(stream, values, log_len, Order::RN, Direction::forward, Type::standard);
        }
    }
};

__global__ void find_difference(const uint64_t* a, const uint64_t* b, size_t words, uint32_t* found)
{
    size_t threads = size_t{gridDim.x} * blockDim.x;
    for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < words; i += threads)
        if (a[i] != b[i])
            *found = 1;
}
} // namespace shim

using namespace shim;

extern "C" RustError::by_value shim_msm_new(bool g2, size_t count, Msm** out)
{
    return guarded([&] {
        if (g2)
            *out = new MsmOver<fp2_t>(count);
        else
            *out = new MsmOver<fp_t>(count);
        return RustError{};
    });
}

extern "C" RustError::by_value shim_msm_run(Msm* msm, const void* points, const fr_t* scalars,
                                            bool resident, void* sum)
{
    return guarded([&] { return msm->run(points, scalars, resident, sum); });
}

extern "C" void shim_msm_free(Msm* msm)
{
    delete msm;
}

extern "C" RustError::by_value shim_transform(Operation operation, fr_t* values, uint32_t log_len,
                                              uint32_t times)
{
    return guarded([&] {
        stream_t& stream = select_gpu();
        while (times--)
            Transforms::queue(stream, operation, values, log_len);
        stream.sync();
        return RustError{};
    });
}

extern "C" RustError::by_value shim_differ(const uint64_t* a, const uint64_t* b, size_t words,
                                           uint32_t* out)
{
    return guarded([&] {
        stream_t& stream = select_gpu();
        dev_ptr_t<uint32_t> found(size_t{1});
        stream.bzero(found.data(), 1);
        find_difference<<<4096, 256, 0, stream>>>(a, b, words, found.data());
        CUDA_OK(cudaGetLastError());
        stream.DtoH(out, found.data(), 1);
        stream.sync();
        return RustError{};
    });
}
