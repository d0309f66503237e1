#!/usr/bin/env bash
# Unpacks the headless archive, and runs the example from it as a user without privileges.
source "$(dirname "$0")/common.sh"
isolate_mounts

cpack --config "$build_folder/CPackConfig.cmake" -G TGZ -B packages
hide_checkout
tar --extract --file packages/shardtune-headless-*.tar.gz
mv shardtune-headless-* 'moved here'
prefix="$scratch/moved here"

[[ ! -e $prefix/bin/shardtune ]] || fail "the archive has the dashboard"
for program in shardtune-cli shardtune-worker-cpu; do
    libraries=$(ldd "$prefix/bin/$program")
    if grep -F '=>' <<<"$libraries" | grep -vF "$prefix/" | grep -vE '\blib(c|m|gcc_s|stdc\+\+)\.so'; then
        fail "$program needs more of the host than the C and C++ runtimes"
    fi
done

chown nobody .
as_user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
expect_output '^Winner' "${as_user[@]}" "$prefix/bin/shardtune-cli" run "$prefix/share/shardtune/examples/builtin/tune.json"
for example in llama-70b mixtral; do
    expect_output 'predicted_step_time_s' \
        "${as_user[@]}" "$prefix/bin/shardtune-cli" plan "$prefix/share/shardtune/examples/$example/tune.json" --format csv
done
