//! Codex takes each provider's base URL from its settings, which `-c` overrides. With any `-c` it also
//! keeps out of its shared daemon. A project's own settings may name no provider.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use st_gate::Route;
use st_gate::apis::Api;
use st_gate::apis::responses::Responses;
use toml_edit::{DocumentMut, Item};

use super::{Bases, Directions, Launch, Way, read, route_to};

const OPENAI: &str = "openai";
const LOGIN_URL: &str = "https://chatgpt.com/backend-api/codex";
/// The provider runs these, at a cost that no request shows.
const HOSTED_TOOLS_OFF: [&str; 2] = ["web_search=\"disabled\"", "features.image_generation=false"];

#[derive(Default)]
struct Providers {
    chosen: Option<String>,
    /// Each with its base URL and where that is from, if it has one.
    all: BTreeMap<String, Option<(String, String)>>,
}

impl Providers {
    fn take_file(&mut self, path: &Path) -> Result<()> {
        // The parser's message quotes the line, which may hold a key.
        let parsed = read(path)?.unwrap_or_default().parse::<DocumentMut>().ok();
        let settings =
            parsed.with_context(|| format!("{} is not valid TOML; repair it", path.display()))?;
        self.take(settings.as_item(), &path.display().to_string());
        Ok(())
    }

    /// As `-c` reads it: a value that is not TOML is a string.
    fn take_override(&mut self, given: &str) {
        let quoted = || {
            let (key, value) = given.split_once('=')?;
            let value = toml_edit::Value::from(value.trim().trim_matches(['"', '\'']));
            format!("{key}={value}").parse().ok()
        };
        if let Some(settings) = given.parse::<DocumentMut>().ok().or_else(quoted) {
            self.take(settings.as_item(), "-c");
        }
    }

    fn take(&mut self, settings: &Item, source: &str) {
        let text = |table: &Item, key: &str| {
            table.get(key)?.as_str().filter(|it| !it.is_empty()).map(String::from)
        };
        self.chosen = text(settings, "model_provider").or(self.chosen.take());
        let own = settings.get("model_providers").and_then(Item::as_table_like).into_iter();
        let own =
            own.flat_map(|all| all.iter()).map(|(id, provider)| (id, text(provider, "base_url")));
        for (id, url) in own.chain(text(settings, "openai_base_url").map(|url| (OPENAI, Some(url))))
        {
            let known = self.all.entry(id.into()).or_default();
            *known = url.map(|url| (url, source.into())).or(known.take());
        }
    }
}

pub fn way(launch: &Launch) -> Result<Way> {
    if let Some(flag) =
        launch.has(&["--remote", "--oss", "--local-provider", "--ignore-user-config"])
    {
        bail!("with {flag} st cannot tell where its requests go");
    }
    // Further on, either could be a directory's name.
    if let Some((_, word)) = launch.options().next().filter(|it| ["cloud", "app"].contains(&&*it.1))
    {
        bail!("with {word} its work is done outside this terminal");
    }
    ensure!(
        launch.has(&["--search"]).is_none(),
        "with --search the provider searches the web, at a cost that no request shows"
    );
    if let Some(script) =
        launch.script_with(&["CODEX_HOME", "base_url", "model_provider", "--profile"])?
    {
        bail!("{script}, so it might pass the gate by; give the real program's path");
    }
    let (home, mut managed) = (launch.directory("CODEX_HOME", ".codex")?, Providers::default());
    let system = if cfg!(windows) { r"C:\ProgramData\OpenAI\Codex" } else { "/etc/codex" };
    let managed_file =
        if cfg!(windows) { &home } else { Path::new(system) }.join("managed_config.toml");
    managed.take_file(&managed_file)?;
    let managed_file = managed_file.display();
    ensure!(managed.all.is_empty(), "{managed_file} names a provider, which nothing may override");

    let mut providers = Providers { all: [(OPENAI.into(), None)].into(), chosen: None };
    providers.take_file(&Path::new(system).join("config.toml"))?;
    providers.take_file(&home.join("config.toml"))?;
    for (_, profile) in launch.values("--profile", Some("-p")) {
        providers.take_file(&home.join(format!("{profile}.config.toml")))?;
    }
    let overrides = launch.values("--config", Some("-c"));
    overrides.iter().for_each(|(_, given)| providers.take_override(given));
    let chosen = managed.chosen.or(providers.chosen).unwrap_or(OPENAI.into());
    ensure!(
        providers.all.contains_key(&chosen) && !chosen.starts_with("amazon-bedrock"),
        "its provider {chosen:?} has no base URL that st can change"
    );

    // A resumed conversation may be on another provider, so each gets a route.
    let (mut keys, mut routes) = (Vec::new(), Vec::new());
    providers.all.retain(|id, _| !id.starts_with("amazon-bedrock"));
    for (id, url) in providers.all {
        ensure!(!id.contains(['.', '=']), "-c cannot name its provider {id:?}; rename that");
        routes.push(match (launch.setup.upstream.as_ref().filter(|_| id == chosen), url) {
            (Some(upstream), _) => route_to(upstream, "--upstream")?,
            (None, Some((url, source))) => route_to(&url, &source)?,
            (None, None) => {
                ensure!(
                    id != chosen || launch.variable("OPENAI_BASE_URL").is_none(),
                    "OPENAI_BASE_URL is set, which only some versions heed, so st cannot tell where your \
                     credential should go; say so with --upstream URL"
                );
                Route::ByLogin { key: Responses.provider().url.into(), login: LOGIN_URL.into() }
            }
        });
        keys.push(if id == OPENAI {
            "openai_base_url".into()
        } else {
            format!("model_providers.{id}.base_url")
        });
    }
    // Of the `-c` before a subcommand and those after it, Codex keeps only the latter.
    let at = overrides.last().map_or(1, |(after, _)| *after);
    let directions = move |bases: Bases| {
        let urls =
            keys.iter().enumerate().map(|(route, key)| format!("{key}=\"{}\"", bases(route)));
        let all = urls.chain(HOSTED_TOOLS_OFF.map(String::from));
        let arguments = all.flat_map(|setting| ["-c".into(), setting.into()]).collect();
        Ok(Directions { variables: Vec::new(), arguments: (at, arguments) })
    };
    Ok(Way { routes, network: Vec::new(), directions: Box::new(directions) })
}
