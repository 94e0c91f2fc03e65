//! The agents that run singly, with no subagents, since nothing lets st admit theirs one by one.
//!
//! Each is set up by the files of a fresh home, and reaches the gate by a port. A file here is one
//! agent's `Recipe`.

mod codex;
mod gemini;
mod kimi;
mod opencode;
mod pi;
mod plants;
mod probe;
mod qwen;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde_json::Value;
use st_core::agent::AgentKind;
use st_core::label;
use st_gate::Policy;
use st_gate::apis::Api;
use st_sandbox::paths;

use super::providers::{self, ApiKind, Provider};
use super::script::{Script, Signs};
use super::stand_in::Call;
use super::{Event, Facts, Files, Guest, package};
use crate::places;

/// Holds the key's placeholder, so that no file differs from one run to the next.
const KEY_VARIABLE: &str = "ST_GATE_KEY";
/// Of a model that is not in the price table.
const USUAL_CONTEXT: u64 = 128_000;
/// A larger program is no script that stands for another.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

static RECIPES: [&Recipe; 6] =
    [&codex::RECIPE, &gemini::RECIPE, &opencode::RECIPE, &pi::RECIPE, &kimi::RECIPE, &qwen::RECIPE];

/// Each agent with each provider whose API it speaks.
pub(super) static ALL: LazyLock<Vec<Single>> = LazyLock::new(|| {
    let with = |recipe: &'static Recipe, provider: &'static Provider| {
        let api = *provider.apis.iter().find(|api| recipe.apis.contains(api))?;
        Some(Single { recipe, provider, api })
    };
    let each = |recipe| providers::ALL.into_iter().filter_map(move |it| with(recipe, it));
    RECIPES.into_iter().flat_map(each).collect()
});

/// Texts by their path from the home directory.
type Texts = Vec<(&'static str, String)>;

struct Recipe {
    kind: AgentKind,
    facts: Facts,
    apis: &'static [ApiKind],
    /// Its npm package.
    package: &'static str,
    /// Where that only stands for a binary: the package that holds it, and its path in there.
    binary: Option<fn() -> (String, String)>,
    arguments: fn(&Setup) -> Vec<String>,
    variables: fn(&Setup) -> Texts,
    /// Where `st hooks install` would put its hooks, from the home directory.
    directory: &'static str,
    home: fn(&Setup) -> Texts,
    signs: Signs,
    plants: fn() -> Texts,
    /// The call that would start a subagent on a task.
    spawn: Option<fn(&str) -> Call>,
}

pub(super) struct Single {
    recipe: &'static Recipe,
    provider: &'static Provider,
    api: ApiKind,
}

/// What a recipe is to set its agent up for.
struct Setup<'a> {
    provider: &'static Provider,
    api: ApiKind,
    model: &'a str,
    policy: &'a Policy,
}

impl Setup<'_> {
    /// The gate's address, to which the API's own client adds all of a path.
    fn gate(&self) -> String {
        format!("http://127.0.0.1:{}", places::GATE_PORT)
    }

    fn context_tokens(&self) -> u64 {
        let price = self.policy.prices.get(self.model).and_then(Option::as_ref);
        price.map_or(USUAL_CONTEXT, |price| price.context_tokens)
    }
}

/// Agents that search with ripgrep would download it, and a sandbox cannot.
fn has_ripgrep() -> bool {
    paths::SEARCH.split(':').any(|dir| Path::new(dir).join("rg").is_file())
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

impl Single {
    fn setup<'a>(&self, policy: &'a Policy) -> Setup<'a> {
        Setup { provider: self.provider, api: self.api, model: &policy.model, policy }
    }
}

impl Guest for Single {
    fn kind(&self) -> AgentKind {
        self.recipe.kind
    }

    fn facts(&self) -> &'static Facts {
        &self.recipe.facts
    }

    fn provider(&self) -> &'static Provider {
        self.provider
    }

    fn api(&self) -> &'static dyn Api {
        self.api.api()
    }

    fn binary_behind(&self, on_path: &Path) -> Option<PathBuf> {
        on_path.metadata().ok().filter(|file| file.len() <= MAX_SCRIPT_BYTES)?;
        let (holder, binary) = self.recipe.binary?();
        package::binary_behind(on_path, self.recipe.package, &format!("{holder}/{binary}"))
    }

    fn directory_of(&self, binary: &Path) -> Option<PathBuf> {
        let around = binary.parent()?.parent()?;
        around.join(format!("{}-package.json", self.kind())).is_file().then(|| around.into())
    }

    fn declared_version(&self, binary: &Path) -> Option<String> {
        let holder = || package::version(binary, &self.recipe.binary?().0);
        package::version(binary, self.recipe.package).or_else(holder)
    }

    fn npm_package(&self) -> Option<(String, String)> {
        self.recipe.binary.map(|binary| binary())
    }

    fn resolve_model(&self, typed: &str) -> Result<String> {
        ensure!(
            label::plain(&typed.replace('/', "-")).is_some()
                && typed.starts_with(char::is_alphanumeric),
            "{typed:?} is not a model; give its full id, as its provider spells it"
        );
        Ok(typed.into())
    }

    fn model_in_requests<'a>(&self, planned: &'a str) -> &'a str {
        planned
    }

    fn argv(&self, _session_id: &str, policy: &Policy, _workers: usize) -> Vec<String> {
        [words(&[self.facts().program]), (self.recipe.arguments)(&self.setup(policy))].concat()
    }

    fn environment(&self, policy: &Policy) -> Vec<(String, String)> {
        let own = (self.recipe.variables)(&self.setup(policy)).into_iter();
        let all = own.chain([(KEY_VARIABLE, policy.placeholder.clone())]);
        all.map(|(name, value)| (name.into(), value)).collect()
    }

    /// Its home's files, less st's hooks. The agent never reads this copy.
    fn settings(&self, _version: Option<&str>, policy: &Policy) -> Value {
        (self.recipe.home)(&self.setup(policy)).into_iter().collect()
    }

    fn home_files(&self, policy: &Policy) -> Files {
        let home = Path::new(paths::HOME);
        let texts = (self.recipe.home)(&self.setup(policy)).into_iter();
        let mut files = texts.map(|(name, text)| (home.join(name), text)).collect();
        let directory = home.join(self.recipe.directory);
        // Without them the probe fails, and says what did not arrive.
        if let Err(error) = st_hooks::add_to(&mut files, self.kind(), &directory, paths::ST) {
            tracing::warn!("{error:#}");
        }
        let within = |(path, text): (PathBuf, String)| {
            Some((path.strip_prefix(home).ok()?.to_str()?.to_owned(), text.into_bytes()))
        };
        files.into_iter().filter_map(within).collect()
    }

    fn event(&self, payload: &[u8]) -> Option<Event> {
        st_core::hook::extract(self.kind(), payload).map(|_| Event::default())
    }

    fn script(&self) -> &dyn Script {
        self
    }
}
