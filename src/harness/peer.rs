//! Another tool as a contender: a process that trades lines of JSON. `docs/benchmarks.md` gives the protocol.

use super::contender::{Bounds, Contender, Found, Trial};
use super::suite::{Peer, Task, Workload};
use crate::control::Control;
use crate::model::{Model, ModelBuilder, RowSums};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

pub const PROTOCOL: u32 = 1;
/// Some peers read probabilities in single precision.
const EXACT_TOLERANCE: f64 = 1e-5;
const LONGEST_LINE: u64 = 1 << 30;

pub struct Process<'a> {
    workload: &'a Workload,
    task: Task,
    is_weighting: bool,
    child: Child,
    requests: SyncSender<String>,
    replies: Receiver<String>,
    /// Holds the model and the peer's standard error.
    folder: tempfile::TempDir,
    timeout: Duration,
    control: &'a Control,
    load_seconds: f64,
}

#[derive(Deserialize)]
struct Reply {
    error: Option<String>,
    #[serde(default)]
    seconds: f64,
    #[serde(default)]
    exact: bool,
    samples: Option<u64>,
    #[serde(default)]
    marginals: HashMap<String, Vec<f64>>,
    #[serde(default)]
    order: Vec<String>,
}

/// The same model with plain names, `V0` and `s0` on, so that no peer is tripped by its reader.
fn plainly_named(model: &Model) -> crate::error::Result<Model> {
    let mut builder = if model.is_network() { ModelBuilder::network("model") } else { ModelBuilder::field("model") };
    for (var, &card) in model.cards().iter().enumerate() {
        builder.variable(&format!("V{var}"), (0..card).map(|state| format!("s{state}")))?;
    }
    let model = model.expanded(|_| false)?;
    for (scope, table) in model.scopes().iter().enumerate().map(|(table, scope)| (scope, model.table(table))) {
        if model.is_network() {
            builder.add_conditional(scope, table.to_vec(), RowSums::NearOne)?
        } else {
            builder.add_factor(scope, table)?
        }
    }
    builder.build()
}

/// Both pipes get a thread, so that a peer which neither reads nor writes can only time out.
fn connect(mut input: ChildStdin, output: impl Read + Send + 'static) -> (SyncSender<String>, Receiver<String>) {
    let ((requests, pending), (received, replies)) = (sync_channel::<String>(1), sync_channel(1));
    std::thread::spawn(move || pending.iter().try_for_each(|line| writeln!(input, "{line}")));
    // Libraries print banners and progress, so only lines that open an object count.
    let lines = BufReader::new(output.take(LONGEST_LINE))
        .split(b'\n')
        .map_while(Result::ok)
        .filter(|line| line.starts_with(b"{"));
    std::thread::spawn(move || {
        lines.into_iter().try_for_each(|line| received.send(String::from_utf8_lossy(&line).into_owned()))
    });
    (requests, replies)
}

impl<'a> Process<'a> {
    pub fn start(
        peer: &Peer,
        method: &str,
        workload: &'a Workload,
        task: Task,
        threads: usize,
        control: &'a Control,
    ) -> Result<Self, String> {
        if workload.gaussian.is_some() {
            return Err("peers are given discrete models only".into());
        }
        let prepared = || -> Result<_, Box<dyn std::error::Error>> {
            let (folder, model) = (tempfile::tempdir()?, plainly_named(&workload.model)?);
            let paths = [("uai", true), ("bif", model.is_network())]
                .map(|(kind, applies)| applies.then(|| folder.path().join(format!("model.{kind}"))));
            paths.iter().flatten().try_for_each(|path| crate::format::save::save(&model, path).map(drop))?;
            let errors = std::fs::File::create(folder.path().join("errors"))?;
            Ok((folder, paths, errors))
        };
        let (folder, [uai, bif], errors) =
            prepared().map_err(|cause| format!("cannot write the model for the peer: {cause}"))?;
        let program = match &*peer.command[0] {
            "{sumout}" => std::env::current_exe().map_err(|cause| cause.to_string())?,
            path if path.contains('/') => peer.folder.join(path),
            name => name.into(),
        };
        let mut command = Command::new(program);
        command
            .args(&peer.command[1..])
            .current_dir(&peer.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors);
        let mut child =
            command.spawn().map_err(|cause| format!("missing: cannot start `{}`: {cause}", peer.command[0]))?;
        let (requests, replies) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .map(|(input, output)| connect(input, output))
            .ok_or("no pipes to the peer")?;
        let is_weighting = method == "lw";
        let mut process = Self {
            workload,
            task,
            is_weighting,
            child,
            requests,
            replies,
            folder,
            timeout: peer.timeout,
            control,
            load_seconds: 0.0,
        };
        let observed = (0..workload.model.len())
            .filter_map(|var| Some((format!("V{var}"), format!("s{}", workload.evidence.state(var)?).into())));
        let evidence: serde_json::Map<String, Value> = observed.collect();
        let opening = json!({"protocol": PROTOCOL, "task": task, "method": method, "bif": bif, "uai": uai, "evidence": evidence, "threads": threads});
        process.load_seconds = process.ask(&opening)?.seconds;
        Ok(process)
    }

    fn ask(&mut self, request: &Value) -> Result<Reply, String> {
        let (started, _) = (Instant::now(), self.requests.send(request.to_string()));
        let line = loop {
            match self.replies.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => break line,
                Err(RecvTimeoutError::Timeout) if started.elapsed() < self.timeout && !self.control.is_cancelled() => {}
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!("timed out after {} s", self.timeout.as_secs_f64()));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let errors = std::fs::read(self.folder.path().join("errors")).unwrap_or_default();
                    let said = String::from_utf8_lossy(&errors).split_whitespace().collect::<Vec<_>>().join(" ");
                    let last: String = said.chars().skip(said.chars().count().saturating_sub(300)).collect();
                    return Err(format!("crashed: {last}"));
                }
            }
        };
        let reply: Reply = serde_json::from_str(&line).map_err(|cause| format!("unreadable reply: {cause}"))?;
        reply.error.clone().map_or(Ok(reply), Err)
    }
}

impl Contender for Process<'_> {
    fn run(&mut self, effort: u64, seed: u64) -> Result<Trial, String> {
        let budget =
            if self.task == Task::Order { ("seconds", json!(effort as f64 / 1e6)) } else { ("samples", json!(effort)) };
        let reply = self.ask(&json!({budget.0: budget.1, "seed": seed % (1 << 31)}))?;
        if reply.seconds <= 0.0 {
            return Err("unreadable reply: `seconds` must be above zero".into());
        }
        let (model, evidence) = (&self.workload.model, &self.workload.evidence);
        let result = if self.task == Task::Order {
            let variable = |name: &String| {
                name.strip_prefix('V')
                    .and_then(|number| number.parse().ok())
                    .ok_or_else(|| format!("unreadable reply: no variable is named `{name}`"))
            };
            Found::Order(reply.order.iter().map(variable).collect::<Result<_, _>>()?)
        } else {
            let mut probabilities = vec![0.0; model.names().all_states()];
            for var in 0..model.len() {
                let cells = &mut probabilities[model.names().span(var)];
                match (evidence.state(var), reply.marginals.get(&format!("V{var}"))) {
                    (Some(state), _) => cells[state] = 1.0,
                    (None, Some(row)) if row.len() == cells.len() => cells.copy_from_slice(row),
                    _ => return Err(format!("unreadable reply: V{var} needs {} probabilities", cells.len())),
                }
            }
            let bounds = match reply.samples {
                _ if reply.exact => Bounds::Exact { tolerance: EXACT_TOLERANCE },
                Some(_) => Bounds::Unstated { is_weighting: self.is_weighting },
                None => return Err("unreadable reply: it needs `\"exact\": true` or `samples`".into()),
            };
            Found::Marginals { probabilities, bounds, ln_evidence: None }
        };
        Ok(Trial {
            seconds: reply.seconds,
            samples: reply.samples.filter(|_| !reply.exact),
            result,
            ..Trial::default()
        })
    }

    fn load_seconds(&self) -> f64 {
        self.load_seconds
    }

    fn peak_bytes(&mut self) -> Option<u64> {
        crate::memory::take_peak(&self.child.id().to_string())
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
