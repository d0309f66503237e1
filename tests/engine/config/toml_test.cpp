#include "engine/config/toml.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class TomlTest : public QObject {
    Q_OBJECT

private slots:
    void tablesBecomeSections()
    {
        const Json tree = parseToml("top = 'a # b' # note\r\n[training] # [x]\r\nseq_len = 8_192\r\n"
                                    "about = \"\"\"\nseq_len = 1\n\"\"\"\nday = 2024-01-02\n"
                                    "[model.parts]\n\"names\" = [\n  \"f]8\", # first\n  \"b\",\n]\non.off = false");
        QCOMPARE(tree["top"], "a # b");
        QCOMPARE(tree["training"]["seq_len"], 8192);
        QCOMPARE(tree["model"], parseJson("{'parts': {'names': ['f]8', 'b'], 'on': {'off': false}}}", "expected"));
    }

    void aBrokenFileGivesWhatCameBefore() { QCOMPARE(parseToml("a = 1\n= =\nb = \"open\\")["a"], 1); }
};

SHARDTUNE_TEST(TomlTest)

} // namespace shardtune::test

#include "toml_test.moc"
