#include "engine/trial/secrets.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class SecretsTest : public QObject {
    Q_OBJECT

private slots:
    void secretsAreHiddenAndComeBack()
    {
        const Json config =
            parseJson("{'env': {'HF_TOKEN': \"it's-a-long-one\", 'DB_PASSWORD': '4711', 'STEPS': 4711},"
                      "'command': ['train', '--api-key=key with spaces', '--hub_token', 'abc', '--name', 'abc', "
                      "'--api-key', 'other-key'],"
                      "'launcher': {'setup': ['module load x; export WANDB_API_KEY=\"0123456789\"; true']}}",
                      "config");
        const Secrets secrets(config, {});
        const Json hidden = secrets.hiddenInConfig(config);
        QCOMPARE(hidden,
                 parseJson(
                     "{'env': {'HF_TOKEN': '<secret:HF_TOKEN>', 'DB_PASSWORD': '<secret:DB_PASSWORD>', 'STEPS': 4711},"
                     "'command': ['train', '--api-key=<secret:API_KEY>', '--hub_token', '<secret:HUB_TOKEN>', "
                     "'--name', 'abc', '--api-key', '<secret:API_KEY_2>'],"
                     "'launcher': {'setup': ['module load x; export WANDB_API_KEY=\"<secret:WANDB_API_KEY>\"; true']}}",
                     "hidden"));
        QCOMPARE(secrets.revealedInConfig(hidden), config);
        QCOMPARE(secrets.hiddenIn("HF_TOKEN='it'\\''s-a-long-one' DB_PASSWORD=4711 STEPS=4711"),
                 "HF_TOKEN='<secret:HF_TOKEN>' DB_PASSWORD=<secret:DB_PASSWORD> STEPS=4711");
        VERIFY_CONTAINS(errorOf([&] { Secrets({}, {{"API_KEY", "x"}}).revealedInConfig(hidden); }),
                        ": API_KEY_2, DB_PASSWORD, HF_TOKEN");
    }

    void theEnvironmentsSecretsAreKnownByTheirValue()
    {
        const Secrets secrets(
            {},
            {{"MY_SECRET", "megatron"}, {"https_proxy", "http://me:open-sesame@proxy:80/"}, {"HOME", "/home/someone"}});
        QCOMPARE(secrets.hiddenIn("/home/someone megatron open-sesame"),
                 "/home/someone <secret:MY_SECRET> <secret:URL_PASSWORD>");
        QCOMPARE(secrets.hiddenInConfig(patched("{}", "'framework': 'megatron', 'command': ['x', 'megatron']")),
                 patched("{}", "'framework': 'megatron', 'command': ['x', '<secret:MY_SECRET>']"));
    }

    void trainingsOwnTokensAndKeysStay()
    {
        const Json config = parseJson(
            "{'token_budget': 1e12,"
            "'env': {'TOKENIZERS_PARALLELISM': 'false', 'HF_TOKEN_PATH': '/keys/hub.txt', 'HF_TOKEN': '$HF_TOKEN'},"
            "'command': ['train', '--tokenizer', 'gpt2-large', '--eos-token', '<|endoftext|>', '--max-tokens=4096', "
            "'--json-key', 'document',"
            "'--moe-token-dispatcher-type', 'alltoall', '--use_auth_token', 'True', '--use_token', '--next-flag']}",
            "config");
        QCOMPARE(Secrets(config, {}).hiddenInConfig(config), config);
    }
};

SHARDTUNE_TEST(SecretsTest)

} // namespace shardtune::test

#include "secrets_test.moc"
