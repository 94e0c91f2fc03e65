//! Laying profiles under a command's flags. A profile's keys become flags again, so both are parsed
//! and checked by the same code.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use st_core::agent::AgentKind;
use st_core::text::one_line;
use st_daemon::config::Config;
use st_os::dirs::Dirs;
use st_run::profiles::{DEFAULT, Profile, ProfileFile, Profiles, Setting, Value};
use st_sandbox::{Resources, Size};

use super::plan::PlanFlags;
use crate::output::say;

/// These belong to one run.
const NOT_IN_PROFILES: [&str; 6] =
    ["repo", "prompt", "name", "session-id", "profile", "no-profile"];
/// These suit one agent only. With another, a key could go to the wrong provider.
const FOR_ONE_AGENT: [&str; 17] = [
    "allow-overage",
    "claude",
    "claude-version",
    "command",
    "credential-file",
    "max-quota",
    "mcp",
    "model",
    "program",
    "provider",
    "sha256",
    "skill",
    "subscription",
    "upstream",
    "worker-model",
    "workers",
    "workspace",
];
const PATHS: [&str; 4] = ["mount", "credential-file", "program", "claude"];

/// Values by long name. A switch has none.
type Flags = BTreeMap<String, Vec<OsString>>;

/// The flags of a plan, before any profile.
pub struct GivenFlags {
    flags: PlanFlags,
    typed: Flags,
}

impl Args for GivenFlags {
    fn augment_args(command: Command) -> Command {
        PlanFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        PlanFlags::augment_args_for_update(command)
    }
}

impl FromArgMatches for GivenFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Flags::new();
        for flag in parser().get_arguments() {
            let id = flag.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(id).filter(|_| !is_switch(flag));
                let values = values.into_iter().flatten().map(Into::into).collect();
                typed.insert(flag.get_long().unwrap_or(id).into(), values);
            }
        }
        Ok(Self { flags: PlanFlags::from_arg_matches(matches)?, typed })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl GivenFlags {
    /// `agent` is the one that the command names. With `may_ask`, a project's file is offered for
    /// approval.
    pub fn resolve(
        self,
        dirs: &Dirs,
        agent: Option<AgentKind>,
        may_ask: bool,
    ) -> Result<PlanFlags> {
        if self.flags.no_profile {
            return Ok(self.flags);
        }
        Config::load()?;
        let mut profiles = Profiles::of(dirs, &self.flags.repo)?;
        let (named, agent) = (self.flags.profile.as_deref(), agent.or(self.flags.agent));
        let mut stack = Stack::of(&profiles, named, agent)?;
        if !stack.held_back.is_empty() && may_ask && super::approve::offer(dirs, &mut profiles)? {
            stack = Stack::of(&profiles, named, agent)?;
        }
        if !stack.held_back.is_empty() {
            let (file, keys) = (profiles.project.path.display(), stack.held_back.join(", "));
            let why =
                format!("{file} sets {keys}, and you have not approved it; `st run approve` does");
            let is_only_there = |name: &str| profiles.own.get(name).is_none();
            ensure!(!named.is_some_and(is_only_there), "{}", one_line(&why));
            say(format_args!("st: {}. The run goes without.", one_line(&why)));
        }
        if stack.used.is_empty() {
            return Ok(self.flags);
        }
        stack.lay(self.typed);
        let mut flags = parse(&stack.flags).context("the profile cannot be used")?;
        flags.supplies.profiles = stack.used;
        Ok(flags)
    }
}

/// Flags from one profile after another.
#[derive(Default)]
struct Stack {
    flags: Flags,
    used: Vec<String>,
    /// The keys of the project's file that wait for approval.
    held_back: Vec<String>,
}

impl Stack {
    fn of(all: &Profiles, named: Option<&str>, agent: Option<AgentKind>) -> Result<Self> {
        let files = [(&all.own, true), (&all.project, all.is_approved)];
        if let Some(name) = named.filter(|name| files.iter().all(|it| it.0.get(name).is_none())) {
            bail!("there is no profile {:?}; `st run profiles` lists them", one_line(name));
        }
        let mut layers = Vec::new();
        for name in [DEFAULT].into_iter().chain(named.filter(|name| *name != DEFAULT)) {
            layers.extend(files.iter().filter_map(|&(file, ok)| Some((file, file.get(name)?, ok))));
        }
        let last =
            layers.iter().rev().find_map(|(_, it, trusted)| agent_of(it).filter(|_| *trusted));
        let agent = agent.map(AgentKind::name).or(last);
        let mut stack = Self::default();
        for (file, profile, is_trusted) in layers {
            if let Some(other) = agent_of(profile).filter(|it| is_trusted && Some(*it) != agent) {
                let name = &profile.name;
                ensure!(named != Some(name), "the profile {name} is for {}", one_line(other));
                continue;
            }
            // Its owner has neither chosen it for this run nor said which agent it is for.
            let is_general =
                !is_trusted || (profile.name == DEFAULT && agent_of(profile).is_none());
            let other = agent.filter(|name| is_general && *name != AgentKind::Claude.name());
            stack.take(file, profile, is_trusted, other)?;
        }
        Ok(stack)
    }

    /// `other_agent` is the run's, where the profile may not have been meant for it.
    fn take(
        &mut self,
        file: &ProfileFile,
        profile: &Profile,
        is_trusted: bool,
        other_agent: Option<&str>,
    ) -> Result<()> {
        let (mut layer, held_before) = (Flags::new(), self.held_back.len());
        let mut passed_over = Vec::new();
        for setting in &profile.settings {
            match as_flag(file, setting) {
                Ok((flag, _)) if other_agent.is_some() && FOR_ONE_AGENT.contains(&&*flag) => {
                    passed_over.push(setting.key.as_str());
                }
                Ok((flag, Some(values))) if is_trusted || self.is_lower(&flag, &values) => {
                    layer.insert(flag, values);
                }
                Ok(_) if !is_trusted => self.held_back.push(setting.key.clone()),
                Ok((flag, _)) => drop(self.flags.remove(&flag)),
                Err(error) => return Err(error),
            }
        }
        self.lay(layer);
        let part =
            if self.held_back.len() > held_before { ", only what lowers a limit" } else { "" };
        let without = other_agent.filter(|_| !passed_over.is_empty()).map(|agent| {
            format!(", without {}: it does not say agent = \"{agent}\"", passed_over.join(", "))
        });
        let (name, path) = (&profile.name, file.path.display());
        self.used.push(format!("{name} in {path}{part}{}", without.unwrap_or_default()));
        Ok(())
    }

    /// A list grows, and any other flag takes the place of itself and of what it conflicts with.
    fn lay(&mut self, layer: Flags) {
        let parser = parser();
        let find = |long: &str| parser.get_arguments().find(|flag| flag.get_long() == Some(long));
        let excludes = |a: &Arg, b: &Arg| parser.get_arg_conflicts_with(a).contains(&b);
        self.flags.retain(|old, _| {
            let mut pairs = layer.keys().filter_map(|new| find(new).zip(find(old)));
            !pairs.any(|(new, old)| excludes(new, old) || excludes(old, new))
        });
        for (long, values) in layer {
            let is_list = find(&long).is_some_and(is_list);
            let all = self.flags.entry(long).or_default();
            all.retain(|old| is_list && !values.contains(old));
            all.extend(values);
        }
    }

    /// Whether it is a limit, and no higher than the one that would hold without it.
    fn is_lower(&self, flag: &str, values: &[OsString]) -> bool {
        let usual = match flag {
            "max-requests" | "max-tokens" | "max-usd" | "max-minutes" => f64::INFINITY,
            "memory" => Resources::default().memory_bytes as f64,
            "processes" => Resources::default().processes as f64,
            "workers" => 2.0,
            _ => return false,
        };
        let amount = |values: &[OsString]| {
            let text = values.first()?.to_str()?;
            text.parse::<f64>().ok().or_else(|| Some(text.parse::<Size>().ok()?.0 as f64))
        };
        let before = self.flags.get(flag).map_or(Some(usual), |values| amount(values));
        amount(values).zip(before).is_some_and(|(new, before)| new <= before)
    }
}

/// Fails at the first setting that no plan could take.
pub fn check(file: &ProfileFile) -> Result<()> {
    let mut settings = file.profiles.iter().flat_map(|profile| &profile.settings);
    settings.try_for_each(|setting| as_flag(file, setting).map(drop))
}

/// The flag's long name, and its values unless it is a switch that is turned off.
fn as_flag(file: &ProfileFile, setting: &Setting) -> Result<(String, Option<Vec<OsString>>)> {
    let Setting { key, line, value } = setting;
    let convert = || {
        let (parser, wanted) = (parser(), key.replace('_', "-"));
        let is_named = |flag: &&Arg| {
            let singular = wanted.strip_suffix('s').filter(|_| is_list(flag));
            let mut names = flag.get_all_aliases().into_iter().flatten().chain(flag.get_long());
            names.any(|name| name == wanted || Some(name) == singular)
        };
        let flag = parser.get_arguments().find(is_named);
        let flag = flag.context("it is not a flag of `st run plan --help`")?;
        let long = flag.get_long().unwrap_or_default();
        ensure!(!NOT_IN_PROFILES.contains(&long), "it belongs on the command line");
        let words = match (value, is_switch(flag)) {
            (Value::Switch(on), true) => return Ok((long.into(), on.then(Vec::new))),
            (_, true) => bail!("it must be true or false, without quotes"),
            (Value::One(word), _) => std::slice::from_ref(word),
            (Value::Many(words), _) if is_list(flag) && words.is_empty() => {
                return Ok((long.into(), None));
            }
            (Value::Many(words), _) if is_list(flag) => words,
            _ => bail!("it must be one text or number"),
        };
        let placed = |word: &String| match PATHS.contains(&long) {
            true => located(&file.path, word),
            false => Ok(word.into()),
        };
        let values: Vec<_> = words.iter().map(placed).collect::<Result<_>>()?;
        parse(&[(long.into(), values.clone())].into())?;
        Ok((long.to_owned(), Some(values)))
    };
    convert().map_err(|why| {
        anyhow!("{}, line {line}: {}", file.path.display(), one_line(&format!("{key}: {why:#}")))
    })
}

/// A path counts from the home after `~/`, and otherwise from the file that names it.
fn located(file: &Path, word: &str) -> Result<OsString> {
    let dir = file.parent().unwrap_or(file);
    let path = match word.strip_prefix("~/") {
        Some(rest) => st_os::dirs::home()?.join(rest),
        None => dir.join(word),
    };
    // A commit could turn it into a link to anything, `.env` and `.git` included, and leave the
    // approved text as it is.
    let host = PathBuf::from(path.to_string_lossy().split(':').next().unwrap_or_default());
    let is_projects = |link: &Path| {
        link.is_symlink() && link.parent().and_then(real).is_some_and(|it| it.starts_with(dir))
    };
    ensure!(
        !(file.ends_with(".st.toml") && host.ancestors().any(is_projects)),
        "{word} passes through a link in the repository; name the place that it leads to"
    );
    Ok(path.into())
}

fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

fn agent_of(profile: &Profile) -> Option<&str> {
    profile.settings.iter().find_map(|setting| match &setting.value {
        Value::One(name) if setting.key == "agent" => Some(name.as_str()),
        _ => None,
    })
}

fn parse(flags: &Flags) -> Result<PlanFlags> {
    let mut words = Vec::new();
    for (long, values) in flags {
        words.extend(values.is_empty().then(|| OsString::from(format!("--{long}"))));
        for value in values {
            words.push([OsString::from(format!("--{long}=")), value.clone()].into_iter().collect());
        }
    }
    let parsed =
        parser().try_get_matches_from(words).and_then(|it| PlanFlags::from_arg_matches(&it));
    parsed.map_err(|error| {
        let said = error.to_string();
        let said = said.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        anyhow!("{}", said.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}

fn parser() -> Command {
    PlanFlags::augment_args(Command::new("st").no_binary_name(true))
}

fn is_switch(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::SetTrue)
}

fn is_list(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}
