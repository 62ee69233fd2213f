// sppark's MSM and NTT behind a C interface, with their data kept on the device between calls.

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

// What Rust owns through a pointer.
struct Handle {
    virtual ~Handle() = default;
};

struct Msm : Handle {
    virtual RustError run(bool resident, void* sum) = 0;
};

template <class Field> class MsmOver : public Msm {
    using Point = jacobian_t<Field>;
    using Bucket = xyzz_t<Field>;
    using Affine = typename Bucket::affine_t;

    const Affine* points;
    const fr_t* scalars;
    size_t count;
    dev_ptr_t<Affine> device_points;
    dev_ptr_t<fr_t> device_scalars;
    msm_t<Bucket, Point, Affine, fr_t> msm;

public:
    MsmOver(const void* points_, const fr_t* scalars, size_t count)
        : points(static_cast<const Affine*>(points_)), scalars(scalars), count(count),
          device_points(count), device_scalars(count), msm(nullptr, count)
    {
        const gpu_t& gpu = select_gpu();
        gpu.HtoD(device_points.data(), points, count);
        gpu.HtoD(device_scalars.data(), scalars, count);
        gpu.sync();
    }

    RustError run(bool resident, void* sum) override
    {
        Point& out = *static_cast<Point*>(sum);
        return resident ? msm.invoke(out, device_points, count, device_scalars)
                        : msm.invoke(out, points, count, scalars);
    }
};

struct Vector : Handle {
    uint32_t log_size;
    dev_ptr_t<fr_t> values;

    Vector(uint32_t log_size) : log_size(log_size), values(size_t{1} << log_size) {}
};
} // namespace shim

using namespace shim;

extern "C" RustError::by_value shim_msm_new(bool g2, const void* points, const fr_t* scalars,
                                            size_t count, Handle** out)
{
    return guarded([&] {
        if (g2)
            *out = new MsmOver<fp2_t>(points, scalars, count);
        else
            *out = new MsmOver<fp_t>(points, scalars, count);
        return RustError{};
    });
}

extern "C" RustError::by_value shim_msm_run(Handle* msm, bool resident, void* sum)
{
    return guarded([&] { return static_cast<Msm*>(msm)->run(resident, sum); });
}

extern "C" RustError::by_value shim_vector_new(const fr_t* values, uint32_t log_size, Handle** out)
{
    return guarded([&] {
        const gpu_t& gpu = select_gpu();
        auto* vector = new Vector(log_size);
        *out = vector;
        gpu.HtoD(vector->values.data(), values, vector->values.size());
        gpu.sync();
        return RustError{};
    });
}

extern "C" RustError::by_value shim_vector_transform(Handle* handle, bool coset, uint32_t times)
{
    return guarded([&] {
        auto* vector = static_cast<Vector*>(handle);
        stream_t& stream = select_gpu();
        while (times--)
            NTT::Base_dev_ptr(stream, vector->values.data(), vector->log_size,
                              coset ? NTT::InputOutputOrder::RN : NTT::InputOutputOrder::NR,
                              NTT::Direction::forward,
                              coset ? NTT::Type::coset : NTT::Type::standard);
        stream.sync();
        return RustError{};
    });
}

extern "C" RustError::by_value shim_vector_read(Handle* handle, fr_t* out)
{
    return guarded([&] {
        auto* vector = static_cast<Vector*>(handle);
        const gpu_t& gpu = select_gpu();
        gpu.DtoH(out, vector->values.data(), vector->values.size());
        gpu.sync();
        return RustError{};
    });
}

extern "C" void shim_free(Handle* handle)
{
    delete handle;
}
