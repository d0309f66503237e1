#!/usr/bin/env bash
# Runs the folder of scripts/gpu-check on CPU ranks, as on a machine that has nothing of the build. Then it runs the
# branches for a GPU against stand-ins, and checks that fail or hang.
source "$(dirname "$0")/common.sh"
isolate_mounts
[[ -x ${SHARDTUNE_FRAMEWORK_ENVS:-}/torch/bin/python ]] || skip "this needs the Python of scripts/test-integration"
python=$SHARDTUNE_FRAMEWORK_ENVS/torch/bin/python
tree=$source_folder/build-portable/tree
[[ -x $tree/bin/shardtune-worker-cuda ]] || skip "this needs the CUDA worker of scripts/build-portable"

"$source_folder/scripts/gpu-check" "$tree" 'copied {tp}'
folder="$scratch/copied {tp}"
[[ -z $(find "$folder" -type l) ]] || fail "the folder has links"
cp --recursive "$tree" large
truncate --size 40MB large/lib/ballast
! "$source_folder/scripts/gpu-check" large too-large || fail "a folder of over 40 MB was accepted"
[[ ! -e too-large ]] || fail "the folder that is too large was left"

mkdir driver mocks empty results
cp --dereference "$build_folder/fake-driver/libnvidia-ml.so.1" driver
c++ -shared -fPIC -o driver/libcuda.so.1 "$source_folder/tests/fixtures/gpu_check/fake_cuda_driver.cpp"
cp "$source_folder/tests/fixtures/gpu_check"/*.py mocks

# Out of reach: the checkout, the build's libraries, and CUDA. The folder itself is read-only.
cp --recursive "$folder" mocked
hide_checkout
for toolkit in /usr/local/cuda*/; do
    [[ ! -d $toolkit ]] || mount -t tmpfs none "$toolkit"
done
ldconfig --print-cache | grep -E 'lib(openblas|gloo|sqlite3|fmt|yaml-cpp|re2|gomp|nccl|cublas)[.]' | sed 's/.* => //' |
    while read -r library; do
        [[ ! -e $library ]] || mount --bind /dev/null "$library"
    done
mount --bind --options ro "$folder" "$folder"
trap 'umount "$folder"; rm -rf "$scratch"' EXIT

# run_check NAME STATUS [VARIABLE=VALUE...] COMMAND... starts it clean, with loopback alone, and needs that status.
run_check() {
    local status=0
    results=$scratch/results/$1
    rm -f gpu0
    (cd empty && unshare --net bash -ec 'ip link set lo up; ip address add 127.0.0.2/8 dev lo; exec "$@"' - \
        env -i PATH=/usr/bin:/bin HOME="$scratch/empty" TMPDIR="$scratch/empty" PYTHON="$python" \
        PYTHONPATH="$SHARDTUNE_FRAMEWORK_ENVS/peft" "${@:3}" "$results") || status=$?
    ((status == $2)) || fail "$1 exited with $status, and not with $2"
}

reports() {
    grep -qE -- "$1" "$results/report.txt" || fail "the report has no '$1'"
}

# The long limit keeps a busy machine from failing the test.
patient=(--minutes 40)

run_check cpu 3 "$folder/run" --cpu "${patient[@]}"
reports '^14 passed, 0 failed, 3 skipped .* on CPU ranks. Nothing here was measured on a GPU'
[[ $(cd "$results" && echo *) == 'logs.tar.gz measured.csv report.txt trace.json.gz' ]] || fail "other files are left"
[[ -z $(ls -A empty) ]] || fail "it wrote outside its output folder: $(ls -A empty)"
expect_output 'tune-trainer/.*/trial-1/workerlog.0' tar --list --file "$results/logs.tar.gz"
expect_output '^eager attention ' "$folder/bin/shardtune-cli" predict "$results/measured.csv"
expect_output '^LoRA,generic,CPU,.*,True,ok,.*CPU ranks' cat "$results/measured.csv"
run_check cpu 2 "$folder/run" --cpu
reports '^14 passed'

# A machine without a GPU is not accepted. The copy here has also lost the right to be executed.
cp --recursive --no-preserve=mode "$folder" plain
run_check no-gpu 1 CUDA_VISIBLE_DEVICES= sh "$scratch/plain/run" "${patient[@]}" --only self-test
reports '^FAILED +gpu .*no usable GPU'
reports '^passed +self-test .* on the CPU'

# The real CUDA worker finds its libraries in PyTorch's wheels, and then fails on the stand-in for the driver.
gpu=(LD_LIBRARY_PATH="$scratch/driver" WORKBENCH="$scratch" FAKE_CUDA=99000)
run_check wheels 1 "${gpu[@]}" "$folder/run" "${patient[@]}" --only self-test --only doctor --only python \
    --only trace --only sanitizer
reports '^passed +gpu .*Stand-in H100, 80.0 GiB, compute capability 9.0'
reports '^passed +cuda-libraries .*/nvidia/.*/libcublas.so.*/nvidia/nccl/lib/libnccl.so.2'
reports '^FAILED +self-test .*worker exited with 1: error: .*driver'
reports '^FAILED +doctor .*CUDA worker is failed'
reports '^FAILED +python .*cannot use the GPU'
reports '^skipped +trace .*PyTorch cannot use the GPU'
reports '^skipped +sanitizer .*neither on the PATH'

run_check old-driver 1 "${gpu[@]}" FAKE_CUDA=11080 "$folder/run" "${patient[@]}" --only gpu
reports '^FAILED +cuda-libraries .*built for CUDA 1[0-9], and the driver runs CUDA 11.8'
"$python" -m venv --without-pip bare
mkdir -p toolkit/{lib64,bin}
touch toolkit/lib64/libcublas.so.11
run_check old-toolkit 1 "${gpu[@]}" PYTHON="$scratch/bare/bin/python" CUDA_HOME="$scratch/toolkit" "$folder/run" \
    "${patient[@]}" --only gpu
reports '^FAILED +cuda-libraries .*another major version: .*libcublas.so.11'
ln --symbolic "$SHARDTUNE_FRAMEWORK_ENVS"/torch/lib/*/site-packages/nvidia/*/lib/lib{cublas,nccl}*.so.* toolkit/lib64
run_check toolkit 0 "${gpu[@]}" PYTHON="$scratch/bare/bin/python" CUDA_HOME="$scratch/toolkit" "$folder/run" \
    "${patient[@]}" --only gpu
reports '^passed +cuda-libraries .*/toolkit/lib64/libcublas'

nvml=("${gpu[@]}" PYTHONPATH="$scratch/mocks")
run_check nvml 0 "${nvml[@]}" FAKE_SHARE=1 "$folder/run" "${patient[@]}" --only memory-samples
reports "^passed +memory-samples .*NVML shows PyTorch's 10,240, 40,960, 20,480 MiB, each plus 500 MiB; up to 1,980 MHz"
run_check wrong-nvml 1 "${nvml[@]}" FAKE_SHARE=1.01 "$folder/run" "${patient[@]}" --only memory-samples
reports "^FAILED +memory-samples .*do not show PyTorch's 10,240 MiB"

# script FILE LINE writes a program.
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# This sanitizer runs the CPU worker in place of the one that it is given.
sanitize=("${gpu[@]}" CUDA_HOME="$scratch/toolkit" "$folder/run" "${patient[@]}" --only sanitizer)
self_test="'$folder/bin/shardtune-worker-cpu' --self-test"
script toolkit/bin/compute-sanitizer "$self_test; echo '========= ERROR SUMMARY: 0 errors'"
run_check sanitizer 0 "${sanitize[@]}"
reports '^passed +sanitizer .*no error in [0-9]+ tests'
script toolkit/bin/compute-sanitizer "echo '========= ERROR SUMMARY: 0 errors'"
run_check idle-sanitizer 1 "${sanitize[@]}"
reports '^FAILED +sanitizer .*checked nothing'
script toolkit/bin/compute-sanitizer "printf '========= %s\n' 'Invalid __global__ write' 'ERROR SUMMARY: 2 errors'; exit 9"
run_check bad-write 1 "${sanitize[@]}"
reports '^FAILED +sanitizer .*2 errors, first: Invalid __global__ write'

# A worker that trains a little differently is found out, and the other checks of it pass.
script mocked/bin/shardtune-worker-cuda "[ \$1 != train ] || set -- \"\$@\" learning_rate=0.002
exec '$folder/bin/shardtune-worker-cpu' \"\$@\""
run_check wrong-losses 1 "${gpu[@]}" "$scratch/mocked/run" "${patient[@]}" --only doctor --only ranks-training \
    --only ranks-lost
reports '^passed +doctor .*driver 555.42'
reports '^FAILED +ranks-training .*strategies failed, first dp_degree=2 .*the losses are'
reports '^passed +ranks-lost'

# The sizes for a GPU exceed its memory. If they fit all the same, nothing has been shown.
script mocked/bin/shardtune-worker-cuda "[ \$1 = train ] || exec '$folder/bin/shardtune-worker-cuda' \"\$@\"
exec python3 '$scratch/mocks/fake_gpu_job.py' \"\$@\""
cp mocks/fake_gpu_job.py mocked/share/shardtune/examples/pytorch/train.py
cp mocks/fake_gpu_job.py mocked/jobs/hugging_face_trainer.py
tune=("$scratch/mocked/run" "${patient[@]}" --only tune-builtin)
run_check tuning 0 "${gpu[@]}" FAKE_GIB=80 "${tune[@]}" --only tune-pytorch --only tune-trainer
reports '^passed +tune-trainer .*micro batch 2688 ran out of memory, and 42 won'
run_check all-fit 1 "${gpu[@]}" FAKE_GIB=1000 "${tune[@]}"
reports '^FAILED +tune-builtin .*should have failed, as oom, but micro batch 2688 ended as ok'

# A case that ends its process costs only that case.
cat >mocked/jobs/measure_steps.py <<'END'
import json, sys
with open(sys.argv[3], "w") as results:
    for case in json.load(open(sys.argv[2])):
        if case["sweep"] == "fp16":
            sys.exit("RuntimeError: CUDA error: an illegal memory access")
        print(json.dumps(case | {"status": "ok", "step_time_s": 1}), file=results)
END
run_check bad-case 1 "${gpu[@]}" "$scratch/mocked/run" "${patient[@]}" --only measure --only predict
reports '^FAILED +measure .*21 of 22 cases timed .* first fp16: RuntimeError: CUDA error'
reports '^passed +predict .*22 rows'
expect_output '^fp16,generic,Stand-in H100,.*,failed,' cat "$results/measured.csv"

# A self-test that hangs, with a child, is ended and passed over. Until then the report says that it runs.
mv mocked/bin/shardtune-worker-cpu mocked/bin/real-worker
script mocked/bin/shardtune-worker-cpu "[ \$1 = --self-test ] || exec '$scratch/mocked/bin/real-worker' \"\$@\"
cp ../../../report.txt '$scratch/meanwhile.txt'; echo stuck here; flock '$scratch/held' sleep 1000"
run_check hang 1 "$scratch/mocked/run" --cpu --minutes 0.6 --only self-test --only ranks-links --only sanitizer
reports '^FAILED +self-test .*timed out after .* in worker: stuck here'
reports '^passed +ranks-links'
expect_output '^running +self-test' cat meanwhile.txt
flock --wait 30 held true || fail "the hanging check's child was left"
