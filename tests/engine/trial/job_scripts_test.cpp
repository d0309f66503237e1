#include "engine/trial/script/job_scripts.h"
#include "engine/trial/script/python_source.h"
#include "engine/trial/script/script_check.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class JobScriptsTest : public QObject {
    Q_OBJECT

    static Config jobIn(const Scratch& scratch, const std::string& script, const std::string& patch = "")
    {
        scratch.write("train.py", "");
        scratch.write("go", "#!/usr/bin/env bash\n" + script);
        scratch.write("lib/args.inc", "EXTRA='--save ckpt'\n");
        scratch.write("lib/inner", "#!/bin/sh\nexec python3 train.py --save ckpt \"$@\"\n");
        scratch.write("flags.txt", "--save\nckpt\n");
        Config config = configWith("'env': {'GIVEN': '--save ckpt'}, 'command': ['./go']" + patch);
        config.workingFolder = scratch.folder();
        return config;
    }

    static std::string refusalOf(const QString& script, const std::string& patch)
    {
        const Scratch scratch;
        const Config config = jobIn(scratch, script.toStdString(), patch);
        Strategy strategy;
        strategy.dp = 8;
        return errorOf([&] { checkScripts(config, {&strategy, 1}); });
    }

private slots:
    void aFlagIsFoundWhereverItHides_data()
    {
        QTest::addColumn<QString>("script");
        QTest::newRow("continued") << "python3 train.py \\\r\n  --save ckpt \"$@\" 2>&1 | tee log # --load x\r\n";
        QTest::newRow("array") << "A=(\n --save # it's ours\n)\nA+=(\"ckpt\")\npython3 train.py \"${A[@]}\" \"$@\"";
        QTest::newRow("default") << "export D=${NOT_SET:-ckpt}; env X=1 python3 train.py --save \"$D\" $@";
        QTest::newRow("env") << "exec python3 train.py $GIVEN \"$@\"";
        QTest::newRow("sourced") << "H=\"$(cd \"$(dirname \"$0\")\" && pwd)\"\n. \"$H/lib/args.inc\"\n"
                                    "python3 train.py $EXTRA \"$@\"";
        QTest::newRow("called") << "timeout 60 lib/inner \"$@\"";
        QTest::newRow("shell options") << "bash -eo pipefail lib/inner \"$@\"";
        QTest::newRow("function") << "main() {\n python3 train.py --save $D \"$@\"\n}\nD=ckpt\nmain \"$@\"";
        QTest::newRow("eval") << "C=\"python3 train.py --save ckpt $@\"\neval $C";
        QTest::newRow("branch") << "if [ -n \"$X\" ]; then A='--save ckpt'; else A=; fi\npython3 train.py $A \"$@\"";
        QTest::newRow("case") << "case $X in\n a|b) A='--save ckpt';;\nesac\npython3 train.py $A \"$@\"";
        QTest::newRow("here-document") << "read -r -d '' A <<EOF\n--save\nckpt\nEOF\npython3 train.py $A \"$@\"";
        QTest::newRow("cat") << "python3 train.py $(cat flags.txt) \"$@\"";
        QTest::newRow("argument file") << "python3 train.py @flags.txt \"$@\"";
    }

    void aFlagIsFoundWhereverItHides()
    {
        QFETCH(QString, script);
        const Scratch scratch;
        const JobScripts scripts = readJobScripts(jobIn(scratch, script.toStdString()), {});
        const auto training = std::ranges::find_if(scripts.invocations, &Invocation::getsAddedArguments);
        QVERIFY(training != scripts.invocations.end());
        QCOMPARE(join(training->words, " "), concat("python3 train.py --save ckpt ", kAddedArguments));
    }

    void aScriptIsRefusedOnlyForWhatItWouldDo_data()
    {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("refusal");
        const auto row = [](const char* script, const char* refusal) { QTest::newRow(script) << script << refusal; };
        row("echo \"$@\"; python3 train.py", "would ignore the arguments");
        row("sbatch lib/inner \"$@\"", "would submit a job");
        row("uv run torchrun --nproc-per-node 8 train.py \"$@\"", "uses torchrun");
        row("L='python3 -m torch.distributed.run'; $L train.py \"$@\"", "uses torch.distributed.run");
        row("python3 train.py --use_distributed_optimizer \"$@\"", "gives --use_distributed_optimizer itself");
        row("python3 train.py \"$@\" --micro-batch-size 4", "overrules the trial's own");
        row("python3 train.py --micro-batch-size 4 \"$@\"", "no error");
        row("conda activate deepspeed; command -v torchrun; python3 train.py \"$@\"", "no error");
        row("nsys --profile x; echo 'torchrun --save'; python3 train.py \"$@\"", "no error");
        row("if [ -z \"$RANK\" ]; then exec torchrun --no-python $0 \"$@\"; fi; python3 train.py \"$@\"", "no error");
        row("./go \"$@\"; ./go \"$@\"; A=$A$A$A'\"$(${", "would ignore the arguments");
    }

    void aScriptIsRefusedOnlyForWhatItWouldDo()
    {
        QFETCH(QString, script);
        QFETCH(QString, refusal);
        VERIFY_CONTAINS(refusalOf(script, ", 'framework': 'megatron-lm'"), refusal.toStdString());
    }

    void withoutAPresetTheStrategyMustArriveToo()
    {
        const std::string passed = ", 'run_cmd': {'micro_batch_size': ['--mbs']}";
        VERIFY_CONTAINS(refusalOf("python3 train.py --mbs 4", passed), "would ignore the arguments");
        QCOMPARE(refusalOf("python3 train.py --mbs $(($2 * 2))", passed), "no error");
        QCOMPARE(refusalOf("python3 train.py", ""), "no error");
    }

    void localImportsAreFollowed()
    {
        const Scratch scratch;
        const std::set files = {scratch.write("train.py", "import os, pkg.net as net  # import unused\n"),
                                scratch.write("pkg/__init__.py", ""),
                                scratch.write("pkg/net.py", "'import unused'\nfrom . import (\n    kernels,\n)\n"),
                                scratch.write("pkg/kernels.py", "from .net import Net\n")};
        scratch.write("unused.py", "");
        QVERIFY(localModulesOf(scratch.folder() / "train.py", {}) == files);
    }
};

SHARDTUNE_TEST(JobScriptsTest)

} // namespace shardtune::test

#include "job_scripts_test.moc"
