//! The real Codex for Windows, against a scripted provider.

use st_core::listing::State;
use st_testkit::{Home, Provider, Reply};

#[test]
fn codex_reports_its_turn_through_the_installed_hooks_and_keeps_to_a_budget() {
    let codex =
        std::env::var("ST_TEST_CODEX").expect("scripts/test-windows says where codex.exe is");
    let (provider, home) = (Provider::start(), Home::new());
    let config = format!(
        "model_provider = 'mock'\ncheck_for_update_on_startup = false\n\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{}/v1'\nenv_key = 'MOCK_API_KEY'\n",
        provider.url()
    );
    home.write(".codex/config.toml", config);
    home.set_env("MOCK_API_KEY", "sk-test");
    // It would not go by USERPROFILE.
    home.set_env("CODEX_HOME", home.path().join(".codex"));
    home.st(&["hooks", "install", "codex"]).ok();
    let hold = st_testkit::Hold::new();
    provider.on("say so", [Reply::text("Said so.").held(&hold)]);

    let terminal = home
        .terminal_with(&["--max-usd", "5"], &[&codex, "exec", "--skip-git-repo-check", "say so"]);
    let agent = terminal.wait_state(State::Working);
    assert!(agent.kind == "codex" && agent.session_id.is_some(), "{agent:?}");
    hold.release();
    terminal.wait_text("Said so.");
    assert_eq!(terminal.wait_exit(), 0);
    home.wait_listing("the gate to count it", |listing| {
        listing.runs.first()?.budget.as_ref().filter(|budget| budget.settled.tokens > 0).map(drop)
    });
}
