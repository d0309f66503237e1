#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/cuda/cuda_handles.h"

#include <functional>

struct cublasContext;

namespace shardtune {

/// The GPU of this rank. All computation is on one stream, with cuBLAS for the products.
class CudaDevice final : public Device {
public:
    /// While the host waits, `checkOnOthers` is called with the seconds waited so far, and may throw.
    /// Throws Error with a plain message if there is no driver, or no GPU for this rank.
    CudaDevice(const WorkerPlace& place, std::function<void(double)> checkOnOthers);

    std::string name() const override { return m_name; }
    int parallelTasks() const override { return 1024; }
    void* allocate(std::int64_t bytes) override;
    void release(void* memory) override;
    void run(const Launch& launch) override;
    void multiply(const Product& product) override;
    void synchronize() override;
    void copy(void* to, const void* from, std::int64_t bytes) override;

    cudaStream_t stream() const { return m_stream.get(); }

private:
    struct DestroyBlas {
        void operator()(cublasContext* handle) const;
    };

    std::function<void(double)> m_checkOnOthers;
    std::string m_name;
    Stream m_stream;
    std::unique_ptr<cublasContext, DestroyBlas> m_blas;
};

} // namespace shardtune
