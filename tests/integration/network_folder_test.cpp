#include "engine/store/sqlite.h"
#include "tests/support/servers.h"

#include <QScopeGuard>

namespace shardtune::test {

class NetworkFolderTest : public QObject {
    Q_OBJECT

    static bool usesWriteAheadLog(const std::filesystem::path& file)
    {
        // Opened as it is, without the detection under test.
        return Database(file).selectInteger("SELECT journal_mode = 'wal' FROM pragma_journal_mode") != 0;
    }

private slots:
    void aDatabaseGivesUpItsWriteAheadLogOnAFuseMount()
    {
        if (!canStartServer("/usr/bin/bindfs") || !std::filesystem::exists("/dev/fuse")) {
            QSKIP("this needs bindfs, FUSE and root");
        }
        const Workbench bench;
        bench.writeModelledJob("'micro_batch_size': [1]");
        QCOMPARE(bench.cli({"run", "tune.json"}).status, 0);
        QVERIFY(usesWriteAheadLog(bench.database()));

        const Scratch mount;
        const QString mountPoint = QString::fromStdString(mount.folder());
        QCOMPARE(QProcess::execute("bindfs", {QString::fromStdString(bench.folder()), mountPoint}), 0);
        const auto unmount = qScopeGuard([&] { QProcess::execute("umount", {"--lazy", mountPoint}); });
        const Outcome run = bench.cli({"run", "tune.json", "--db", mount.folder() / bench.database().filename()});
        QVERIFY2(run.status == 0, run.errors.c_str());
        QVERIFY(!usesWriteAheadLog(bench.database()));
        QCOMPARE(bench.statuses(1), Strings{"ok"});
        QCOMPARE(bench.statuses(2), Strings{"ok"});
    }
};

SHARDTUNE_TEST(NetworkFolderTest)

} // namespace shardtune::test

#include "network_folder_test.moc"
