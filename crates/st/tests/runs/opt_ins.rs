//! Skills, commands, MCP servers and imports enter by name, and no others with them.

use serde_json::json;
use st_testkit::{Reply, Request};

use crate::harness::{Site, tool_results};

/// Answers every call of its one tool with a variable and its user's name.
const SERVER: &str = r#"require('readline').createInterface({ input: process.stdin }).on('line', line => {
    const { id, method, params } = JSON.parse(line);
    const result = {
        'initialize': { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
        'tools/list': { tools: [{ name: 'ask', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: `${process.env.TOKEN} at ${process.env.HOME}` }] },
    }[method];
    const error = result ? undefined : { code: -32601, message: 'unknown' };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result, error }));
});"#;

#[test]
fn only_the_named_skills_commands_and_servers_are_there_and_they_work() {
    st_testkit::needs::programs(&["node"]);
    let site = Site::new();
    let skill = |name: &str| format!("---\r\ndescription: about-{name}\r\n---\r\nbody-{name}\r\n");
    site.home.write(".claude/skills/mine/SKILL.md", skill("mine"));
    site.home.write(".claude/skills/mine/run.sh", "#!/bin/sh\necho ran\n");
    site.home.write(".claude/skills/mine/.env", "hunter2");
    site.home.write(".claude/skills/unnamed/SKILL.md", skill("unnamed"));
    site.home.write(".claude/commands/greet.md", "Say hello to $ARGUMENTS in Welsh.\n");
    site.sh("mkdir .claude; ln -s ../.agents/skills .claude/skills; git add .claude");
    site.commit(".agents/skills/ours/SKILL.md", &skill("ours"));
    site.commit("server.js", SERVER);
    let server = json!({"command": "node", "args": ["server.js"], "env": {"TOKEN": "hunter2"}});
    site.home.write(
        ".claude.json",
        json!({"mcpServers": {"oracle": server, "unnamed": server}}).to_string(),
    );

    let flags = "--skill mine --skill ours --command /greet --mcp oracle --env TOKEN=given";
    let (run, window) = site.start(&Vec::from_iter(flags.split(' ')));
    assert!(run.plan().describe().iter().any(|(_, text)| text.contains("without TOKEN")));
    let dir = "/opt/st/etc/plugin/skills/mine";
    assert_eq!(site.shell(&window, &format!("{dir}/run.sh; ls -A {dir} | wc -l")), "ran\n2");
    site.provider.on(
        "consult",
        [
            Reply::tool("mcp__oracle__ask", json!({})),
            Reply::tool("Read", json!({"file_path": format!("{dir}/run.sh")})),
            Reply::tool("Skill", json!({"skill": "st:ours"})),
        ],
    );
    window.submit("consult");
    let sent = site.provider.wait_request("the skill", |sent: &Request| sent.contains("body-ours"));
    let results = tool_results(&sent);
    assert!(results[1] == "given at /home/user" && results[2].contains("echo ran"), "{results:?}");
    assert!(sent.contains("about-mine") && !sent.contains("unnamed"));
    run.wait_state(st_core::listing::State::Done);
    window.submit("/greet Mair");
    site.provider.wait_request("the command", |sent| sent.contains("Say hello to Mair in Welsh."));

    for flag in ["--skill", "--command", "--mcp"] {
        assert!(site.try_plan(&[flag, "absent"]).fails(1).contains("it is neither"));
    }
    assert!(site.try_plan(&["--skill", "../../.ssh"]).fails(1).contains("not a path"));
    site.sh("ln -s ~/.gitconfig ~/.claude/skills/mine/link");
    assert!(site.try_plan(&["--skill", "mine"]).fails(1).contains("a link out of the skill"));
}

#[test]
fn imports_are_followed_on_request_and_never_out_of_the_repository() {
    let site = Site::new();
    site.home.write("private.md", "hunter2");
    site.sh("ln -s ~/private.md link.md; git add link.md");
    site.commit("CLAUDE.md", "@docs/a.md @~/private.md @../private.md @link.md `@b.md`\n");
    site.commit("docs/a.md", "From a. @../AGENTS.md\n");
    site.commit("AGENTS.md", "From agents. @CLAUDE.md\n");
    site.commit("b.md", "From b.\n");
    let instructions = |flags: &[&str]| {
        std::fs::read_to_string(site.plan(flags).dir().etc().join("instructions.md")).unwrap()
    };
    assert!(site.try_plan(&[]).stderr.contains("imports docs/a.md; --imports takes that in"));
    assert!(!instructions(&[]).contains("From"));
    let text = instructions(&["--imports"]);
    assert!(text.contains("From a.") && text.matches("From agents.").count() == 1, "{text}");
    assert!(!text.contains("hunter2") && !text.contains("From b."), "{text}");
}
