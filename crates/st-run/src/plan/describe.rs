//! A plan as its owner reads it before saying yes.

use st_core::run::dollars;
use st_gate::prices::Price;
use st_sandbox::Size;

use super::Plan;
use super::provenance::Provenance;
use crate::repo::Uncommitted;

impl Plan {
    /// Rows of a label and its text. The text can hold anything that a path can.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let Self { binary, repository, sandbox, .. } = self;
        let branch = repository.branch.as_deref().unwrap_or("detached");
        let mut rows = Vec::from_iter(self.name.clone().map(|name| ("name", name)));
        rows.extend(self.prompt.clone().map(|prompt| ("prompt", prompt)));
        rows.push((
            "repository",
            format!("{} ({branch}, {:.10})", repository.path.display(), repository.head),
        ));
        if repository.is_partial {
            rows.push(("history", "only the last commit, since this is a partial clone".into()));
        }
        match repository.uncommitted {
            Uncommitted::None => {}
            Uncommitted::LeftOut => rows.push((
                "uncommitted",
                "your uncommitted changes are left out; --include-uncommitted takes them in".into(),
            )),
            Uncommitted::Included => rows.push((
                "uncommitted",
                format!("your uncommitted changes are included, as commit {:.10}", repository.base),
            )),
        }
        let instructions = self
            .instructions
            .as_ref()
            .map_or("none".into(), |file| format!("{} bytes, SHA-256 {}", file.bytes, file.sha256));
        let provenance = match (&binary.provenance, &binary.declared_version) {
            (Provenance::Verified { source, .. }, _) => format!("verified: {source}"),
            (Provenance::Unverified { reason }, Some(version)) => {
                format!("unverified, claims to be {version}: {reason}")
            }
            (Provenance::Unverified { reason }, None) => format!("unverified: {reason}"),
        };
        let contents = sandbox.image.as_deref().unwrap_or("this machine's /usr, read-only");
        rows.extend([
            (self.guest().facts().instructions_file, instructions),
            (self.guest().kind().name(), binary.path.display().to_string()),
        ]);
        let node = binary.tree.as_ref().and_then(|tree| tree.interpreter.as_ref());
        rows.extend(node.map(|node| ("node", format!("{}, pinned with it", node.display()))));
        rows.extend([
            ("sha256", binary.sha256.clone()),
            ("provenance", provenance),
            ("sandbox", format!("{} with {contents}", sandbox.runtime)),
        ]);
        rows.extend(sandbox.mounts.iter().map(|mount| {
            let at =
                (mount.inside != mount.host).then(|| format!(" at {}", mount.inside.display()));
            ("mount", format!("{}{}, read-only", mount.host.display(), at.unwrap_or_default()))
        }));
        let hosts: Vec<String> = self.allow_hosts.iter().map(ToString::to_string).collect();
        let network = match hosts.as_slice() {
            [] => "none; model requests go through the gate".into(),
            hosts => format!("the gate, and by a logging proxy: {}", hosts.join(", ")),
        };
        let resources = format!(
            "{} of memory and {} processes, where the system can enforce it",
            Size(sandbox.resources.memory_bytes),
            sandbox.resources.processes
        );
        rows.extend([("resources", resources), ("network", network)]);
        let tools = format!("{}, without asking", self.tools.join(", "));
        rows.extend(match self.guest().subagents() {
            Some(_) => [
                ("tools", tools),
                (
                    "workers",
                    format!("{} at once, each in its own clone", self.worker_clones().len()),
                ),
            ],
            None => [
                ("tools", format!("at most {tools}")),
                (
                    "subagents",
                    "turned off; whatever its shell starts is counted under the run".into(),
                ),
            ],
        });
        if !self.hidden.is_empty() {
            rows.push((
                "hidden",
                format!("the project's {}, if it has any", self.hidden.join(", ")),
            ));
        }
        rows.extend(self.describe_gate());
        rows.extend(self.supplies.describe());
        rows
    }

    fn describe_gate(&self) -> Vec<(&'static str, String)> {
        let gate = &self.gate;
        let source = match &self.credential_file {
            Some(file) => file.display().to_string(),
            None => self.guest().provider().key_variable.into(),
        };
        let key = format!("the API key in {source}, which stays outside the sandbox");
        let credential = match (gate.subscription, gate.allow_overage) {
            (false, _) => key.as_str(),
            (true, false) => "your subscription token, which the sandbox can read; no paid overage",
            (true, true) => {
                "your subscription token, which the sandbox can read; paid overage allowed"
            }
        };
        let model = |model: &str| match gate.prices.get(self.guest().model_in_requests(model)) {
            Some(Some(Price { rates, date, .. })) => {
                format!(
                    "{model} ({} in, {} out per million tokens, as of {date})",
                    dollars(rates.input),
                    dollars(rates.output)
                )
            }
            _ => format!("{model} (no known price)"),
        };
        let workspace = gate.workspace.as_ref().map(|id| format!(", workspace {id}"));
        let mut rows = vec![
            ("provider", gate.upstream.clone() + &workspace.unwrap_or_default()),
            ("credential", credential.into()),
            ("model", model(&gate.model)),
            ("worker model", model(&gate.worker_model)),
            ("limits", gate.limits.to_string()),
            ("longest reply", format!("{} tokens", gate.max_output_tokens)),
        ];
        rows.retain(|(label, _)| *label != "worker model" || self.guest().subagents().is_some());
        rows
    }
}
