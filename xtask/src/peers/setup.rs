//! Builds the command, installs the Python peers under `target/peers`, and looks for R.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");

/// Everything that a comparison runs.
pub struct Peers {
    /// The directory with `xtask` and `ospdca`.
    programs: PathBuf,
    python: PathBuf,
    r_versions: Option<String>,
    threads: NonZeroUsize,
    quick: bool,
}

impl Peers {
    pub fn install(threads: NonZeroUsize, quick: bool) -> Result<Self> {
        ensure!(!cfg!(debug_assertions), "timings need a release build; use `cargo xtask peers`");
        let programs = std::env::current_exe()?.with_file_name("");
        let build = ["build", "--release", "--package", "ospdca"];
        run_program(Command::new(env!("CARGO")).args(build).current_dir(SCRIPTS))?;

        let venv = programs.with_file_name("peers");
        if !venv.join("bin/pip").exists() {
            eprintln!("installing the Python peers in {}", venv.display());
            run_program(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
        }
        let python = venv.join("bin/python");
        let install = ["-m", "pip", "install", "--quiet", "--requirement", "requirements.txt"];
        run_program(Command::new(&python).args(install).current_dir(SCRIPTS))?;

        let r_versions =
            run_program(Command::new("Rscript").arg("fits.R").current_dir(SCRIPTS)).ok();
        Ok(Self { programs, python, r_versions, threads, quick })
    }

    pub fn has_r(&self) -> bool {
        self.r_versions.is_some()
    }

    pub fn versions(&self) -> Result<String> {
        let own_version = format!("ospdca {}", env!("CARGO_PKG_VERSION"));
        let python = run_program(&mut self.script("versions"))?;
        Ok([own_version, python]
            .into_iter()
            .chain(self.r_versions.clone())
            .collect::<Vec<_>>()
            .join(", "))
    }

    /// The script for one job, with the same number of threads for every library.
    pub fn script(&self, job: &str) -> Command {
        let limits = ["RAYON_NUM", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX"]
            .map(|library| (format!("{library}_THREADS"), self.threads.to_string()));
        let mut command = Command::new(&self.python);
        command.arg(Path::new(SCRIPTS).join("main.py")).arg(job).envs(limits);
        command.env("PEERS_PROGRAMS", &self.programs).env("PEERS_QUICK", self.quick.to_string());
        command
    }
}

pub fn describe_hardware() -> Result<String> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))?;
    let brand = system.cpus().first().map_or("an unknown processor", |cpu| cpu.brand());
    Ok(format!("{brand} with {} cores", system.cpus().len()))
}

fn run_program(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let result = command.stderr(Stdio::inherit()).output();
    let result = result.with_context(|| format!("cannot run {program}"))?;
    ensure!(result.status.success(), "{program} ended with {}", result.status);
    Ok(String::from_utf8_lossy(&result.stdout).trim().into())
}
