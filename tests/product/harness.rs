//! Runs the binary in a scratch folder.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;

pub const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases");

pub const HALOFLUX: &str = env!("CARGO_BIN_EXE_haloflux");

/// Prime edges, with a force, a moving wall, and solids across the cuts and the periodic seam.
pub const OBSTACLES: &str = r#"[lbm]
cells = [37, 19, 17]
sides.x = "periodic"
tau = 0.62
force = [2e-5, 0, 0]
sides.y_max.velocity = [0.05, 0, 0.02]
solids = [
  { sphere = { center = [18, 9, 8], radius = 4.6 } },
  { cylinder = { center = [1, 4, 0], radius = 2.7 } },
]

[run]
steps = 11
check_every = 4

[output]
fields = []
pictures = []
plot_history = false
"#;

/// The output table of a case that writes only its tables and summary.
pub const QUIET: &str = "[output]\nfields = []\npictures = []\nplot_history = false\n";

/// A small wind tunnel that writes every kind of file. It has a sample of the forces in every step.
pub const RECORDER: &str = r#"[lbm]
cells = [16, 8]
tau = 0.8
sides = { x_min.inlet.velocity = [0.01, 0], x_max = "outlet" }
solids = [{ cylinder = { center = [6, 4.2], radius = 2 } }]
forces.every = 1

[run]
check_every = 4

[output]
every = 8
exports = [{ fields = ["pressure"] }]
probes = [{ point = [12, 4] }, { from = [2, 2], to = [2, 6], samples = 3 }]
pictures = []
plot_history = false
"#;

/// The files of [`RECORDER`] that grow with a run.
pub const RECORDS: [&str; 6] =
    ["history.csv", "forces.csv", "probes.csv", "lines.csv", "fields.pvd", "grid.xdmf"];

/// CloverLeaf's first test problem.
pub const SOD_DECK: &str = "*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=2.0
 x_cells=10 y_cells=2 xmax=10.0 ymax=2.0
 initial_timestep=0.04 max_timestep=0.04 end_time=3.0 test_problem 1
*endclover
";

/// A moving blast across a periodic seam, between a wall and an open side.
pub const BLAST: &str = r#"[hydro]
cells = [37, 29]
size = [1.0, 0.9]
sides = { x = "periodic", y_max = "outlet" }
states = [
  { density = 1, pressure = 0.1, velocity = [0.3, 0] },
  { circle = { center = [0.2, 0.4], radius = 0.3 }, density = 2, pressure = 5, velocity = [-1, 0.5] },
]

[run]
steps = 21
check_every = 4

[output]
fields = []
pictures = []
plot_history = false
"#;

/// How a process ended.
#[derive(Debug)]
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn of(command: &mut Command) -> Self {
        let output = command.env("RUST_BACKTRACE", "0").output().expect("the command starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the status, and one error message that has all of `parts`.
    #[track_caller]
    pub fn fails(self, status: i32, parts: &[&str]) {
        assert_eq!(
            (self.status, self.stderr.matches("error: ").count()),
            (status, 1),
            "{}",
            self.stderr
        );
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
    }
}

/// A command that is ended after `seconds`, with status 124.
pub fn with_time_limit(seconds: u32, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.arg("--kill-after=5").arg(seconds.to_string()).arg(program);
    command
}

/// A scratch folder that holds [`OBSTACLES`] as `case.toml`, [`BLAST`] as `blast.toml`,
/// [`SOD_DECK`] as `clover.in`, and [`RECORDER`] as `recorder.toml`.
pub struct Scratch {
    folder: TempDir,
    runs: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self { folder: TempDir::new().unwrap(), runs: AtomicUsize::new(0) };
        scratch.write("case.toml", OBSTACLES);
        scratch.write("blast.toml", BLAST);
        scratch.write("clover.in", SOD_DECK);
        scratch.write("recorder.toml", RECORDER);
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names of the checkpoints in a folder, oldest first.
    pub fn checkpoints(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.starts_with("checkpoint_")).collect();
        names.sort();
        names
    }

    /// The contents of every file below a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut left) = (BTreeMap::new(), vec![PathBuf::new()]);
        while let Some(name) = left.pop() {
            let path = self.path(folder).join(&name);
            match path.is_dir() {
                true => left.extend(
                    fs::read_dir(path).unwrap().map(|own| name.join(own.unwrap().file_name())),
                ),
                false => files.extend(fs::read(path).ok().map(|bytes| (name, bytes))),
            }
        }
        files
    }

    /// Makes a folder a copy of another.
    pub fn copy(&self, from: &str, to: &str) {
        _ = fs::remove_dir_all(self.path(to));
        for (name, bytes) in self.files(from) {
            self.write(&format!("{to}/{}", name.display()), bytes);
        }
    }

    /// Starts `command` here, and waits until `file` exists.
    pub fn start(&self, mut command: Command, arguments: &str, file: &str) -> Child {
        let command = command.args(arguments.split_whitespace()).current_dir(&self.folder);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !self.path(file).exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        child
    }

    /// Runs `haloflux` here, with arguments that are split at spaces.
    pub fn run(&self, arguments: &str) -> Ended {
        self.run_by(with_time_limit(600, HALOFLUX), arguments)
    }

    pub fn run_by(&self, mut command: Command, arguments: &str) -> Ended {
        Ended::of(command.args(arguments.split_whitespace()).current_dir(&self.folder))
    }

    /// The summary of a run that must succeed.
    #[track_caller]
    pub fn summary(&self, arguments: &str) -> Value {
        self.summary_by(with_time_limit(600, HALOFLUX), arguments)
    }

    #[track_caller]
    pub fn summary_by(&self, command: Command, arguments: &str) -> Value {
        let out = format!("out{}", self.runs.fetch_add(1, Ordering::Relaxed));
        self.run_by(command, &format!("{arguments} --out {out}")).succeeds();
        self.json(&format!("{out}/summary.json"))
    }
}

/// One of a summary's results.
#[track_caller]
pub fn result(summary: &Value, name: &str) -> f64 {
    summary["results"][name].as_f64().unwrap()
}

pub fn signal(name: &str, process: u32) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {process}")])
            .status()
            .unwrap()
            .success()
    );
}

pub fn children(process: u32) -> Vec<u32> {
    let listed = fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap();
    listed.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

/// The descendants of a process that have no children: a launcher's ranks.
pub fn leaves(process: u32) -> Vec<u32> {
    match children(process) {
        none if none.is_empty() => vec![process],
        some => some.into_iter().flat_map(leaves).collect(),
    }
}
