#include "engine/core/files.h"
#include "engine/trial/guard/guarded_paths.h"
#include "engine/trial/guard/landlock.h"
#include "engine/trial/guard/path_names.h"
#include "engine/trial/guard/protection.h"
#include "engine/trial/render.h"
#include "tests/support/helpers.h"

#include <QProcess>

#include <sys/syscall.h>
#include <unistd.h>

namespace shardtune::test {

class FileGuardTest : public QObject {
    Q_OBJECT

    /// The trial's command line, followed by its copies of files.
    static std::string trialOf(const Scratch& scratch, const std::string& patch)
    {
        Config given = configWith(patch);
        given.workingFolder = scratch.folder();
        const Config config = withFilesProtected(given, {});
        const RenderedCommand command = renderCommand(config, {}, {"/trial"}, readSourceFiles(config));
        std::string text = commandLineOf(command);
        for (const EditedFile& file : command.files) {
            text += '\n' + file.content;
        }
        return text;
    }

private slots:
    void aNameTellsWhatAPathIsFor()
    {
        const auto namesNotOf = [](PathRole role, Strings names) {
            std::erase_if(names, [&](const std::string& name) { return NamedValue{name, "x"}.role() == role; });
            return join(names, " ");
        };
        QCOMPARE(namesNotOf(PathRole::Output, {"--save", "--output_dir", "--outdir", "OUT_DIR", "--saveModel",
                                               "job.dump_folder", "hydra.run.dir", "+trainer.default_root_dir"}),
                 "");
        QCOMPARE(namesNotOf(PathRole::Checkpoint, {"--ckpt_dir", "checkpoint.folder", "--model-dir", "WORK_DIR"}), "");
        QCOMPARE(namesNotOf(PathRole::Input, {"--load", "--model_name_or_path", "--resume_from_checkpoint"}), "");
        QCOMPARE(namesNotOf(PathRole::Unknown, {"--save_strategy", "--ckpt-format", "--log-level", "PATH", "--profile",
                                                "--output-layer-type", "--dropout"}),
                 "");
        QVERIFY((NamedValue{"--save", "500"}.role() == PathRole::Unknown));
    }

    void outputsAreRedirectedAndInputsKept()
    {
        const Scratch scratch;
        scratch.write("ckpt/model.pt", "x");
        scratch.write("run.yaml", "trainer:\n  output_dir: ckpt\nbase_model: ckpt\n");
        const std::string job = "'env': {'SAVE_DIR': 'new'}, 'command': ['train', '--out=ckpt', '--ckpt_dir', 'ckpt', "
                                "'log.dir=tb', '--save', '{trial_dir}', 'run.yaml']";
        QCOMPARE(trialOf(scratch, job), "SAVE_DIR=/trial/redirected/new train --out=/trial/redirected/ckpt --ckpt_dir "
                                        "ckpt log.dir=/trial/redirected/tb --save /trial /trial/run.yaml\n"
                                        "trainer:\n  output_dir: \"/trial/redirected/ckpt\"\nbase_model: ckpt\n");
        VERIFY_CONTAINS(trialOf(scratch, job + ", 'protect_files': false"), "SAVE_DIR=new train --out=ckpt ");
    }

    void aFlagInAScriptOrADefaultIsOverruled()
    {
        const Scratch scratch;
        scratch.write("train.py", "parser.add_argument('-o', '--output-dir', type=str,\n    default='runs/a')\n");
        scratch.write("go", "python3 train.py --save ckpt \"$@\"");
        QCOMPARE(trialOf(scratch, "'command': ['sh', 'go']"),
                 "sh go --save /trial/redirected/ckpt --output-dir /trial/redirected/a");
    }

    void whatCannotBeRedirectedIsRefusedByItsPath()
    {
        const Scratch scratch;
        scratch.write("ckpt/model.pt", "x");
        scratch.write("train.py", "");
        scratch.write("job.toml", "[job]\ndump_folder = \"./ckpt\"  # ours\n");
        for (const char* script : {"python3 train.py \"$@\" --save ckpt", "python3 train.py --config job.toml",
                                   "D=ckpt; rm -rf $D/*; python3 train.py"}) {
            scratch.write("go", script);
            VERIFY_CONTAINS(errorOf([&] { trialOf(scratch, "'command': ['sh', 'go']"); }),
                            (scratch.folder() / "ckpt").string());
        }
        scratch.write("go", "python3 train.py --load ckpt --data ckpt; rm -f scratch.txt");
        QCOMPARE(trialOf(scratch, "'command': ['sh', 'go']"), "sh go");
    }

    void nodesGuardCheckpointsAndNotDataOrCaches()
    {
        const Scratch scratch;
        for (const char* file : {"model.pt", "notes.txt", "exp/7b/step-9/shard.distcp", "data/tokens.pt", "mine/latest",
                                 "mine/index/a.npy", "src/train.py", "ckpt/latest"}) {
            scratch.write(file, "x");
        }
        Strings found;
        for (const auto& path : findGuardedPaths({.outputs = {"mine"}, .shared = {"mine/index"}}, scratch.folder(),
                                                 scratch.folder() / "trial")) {
            found.push_back(path.lexically_relative(scratch.folder()));
        }
        QCOMPARE(join(found, " "), "ckpt exp/7b mine/latest model.pt");
    }

    void landlockKeepsACheckpointAndAllowsNewFiles()
    {
        if (syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 3) {
            QSKIP("this kernel's Landlock cannot forbid truncation");
        }
        const Scratch scratch;
        const auto model = scratch.write("ckpt/model.pt", "weights");
        scratch.write("old.log", "old");
        const std::vector guarded = {std::filesystem::canonical(model.parent_path())};
        QProcess job;
        job.setWorkingDirectory(QString::fromStdString(scratch.folder()));
        job.setChildProcessModifier([&] { forbidReplacing(guarded); });
        job.start("sh", {"-c", "echo x >ckpt/model.pt; rm -rf ckpt; mv ckpt away; echo a >new.log; echo b >old.log"});
        QVERIFY(job.waitForFinished());
        QCOMPARE(readTextFile(model), "weights");
        QCOMPARE(readTextFile(scratch.folder() / "new.log") + readTextFile(scratch.folder() / "old.log"), "a\nb\n");
    }
};

SHARDTUNE_TEST(FileGuardTest)

} // namespace shardtune::test

#include "file_guard_test.moc"
