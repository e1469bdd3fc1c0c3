//! Every command in the manual, page by page, in a shell.

use super::{OPEN_MPI_SETTINGS, is_mpich};
use crate::examples::example;
use crate::harness::*;
use crate::manual::{blocks, pages, reader_s_folder};

/// What makes the commands fit a test: two steps, two ranks, and this build in place of another.
const PRELUDE: &str = r#"
set -e
launcher=()
haloflux() {
    local briefly=()
    case $1 in
    run | permeability) briefly=(--steps 2) ;;
    bench) briefly=(profile --quick) ;;
    tune) briefly=(--quick) ;;
    esac
    "${launcher[@]}" "$HALOFLUX" "$@" "${briefly[@]}"
}
mpiexec() {
    while [[ $1 != haloflux && $1 != cargo ]]; do shift; done
    local launcher=("${MPIEXEC:-mpiexec}" -n 2)
    "$@"
}
cargo() {
    local program=haloflux
    while (($#)) && [[ $1 != -- ]]; do
        [[ $1 != --example ]] || program=$EXAMPLES/$2
        shift
    done
    shift || true
    if [[ $program = haloflux ]]; then haloflux "$@"; else "${launcher[@]}" "$program" "${@/4000/20}"; fi
}
"#;

/// These commands are run elsewhere: by `scripts/test-install`, by the test of the Slurm script, as this
/// very test, and, since it needs Cantera, by whoever makes flames.
const ELSEWHERE: [&str; 4] = ["cargo install", "sbatch", "scripts/test", "scripts/make_flames.py"];

#[test]
#[ignore = "slow"]
fn every_command_in_the_manual_runs() {
    if is_mpich() {
        return eprintln!("the commands do not depend on the MPI library");
    }
    for (path, page) in pages() {
        let scratch = reader_s_folder();
        let lines = blocks(&page, "sh").flat_map(str::lines);
        let lines = Vec::from_iter(
            lines.filter(|line| !ELSEWHERE.iter().any(|start| line.starts_with(start))),
        );
        // `set -e` does not see a failure before `&&`.
        scratch.write("page.sh", format!("{PRELUDE}{}\n", lines.join("\n").replace(" && ", "; ")));
        let mut bash = with_time_limit(1800, "bash");
        bash.envs(OPEN_MPI_SETTINGS).env("HALOFLUX", HALOFLUX).env("EXAMPLES", example(""));
        let ended = scratch.run_by(bash, "page.sh");
        assert_eq!(ended.status, 0, "{}:\n{}{}", path.display(), ended.stdout, ended.stderr);
    }
}
