//! The `check` command: all of a run but its time loop.

use std::path::Path;
use std::process::ExitCode;

use haloflux_comm::launch_with;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Split;
use haloflux_input::phrases::in_bytes;
use haloflux_run::{Context, DryRun, Forecast};

use crate::console::{self, counted, print_fact};
use crate::flags::RunFlags;
use crate::simulate::{CaseReader, LoadedCase};

/// `--ranks` are planned for, and never started.
pub fn run(path: &Path, flags: &RunFlags, read: CaseReader) -> ExitCode {
    let mut options = flags.job.launch_options();
    let planned_ranks = options.ranks.take();
    let job = |comm: &dyn Comm| {
        let (mut tuning, warning) = flags.job.tuning(planned_ranks.unwrap_or(comm.size()));
        let mut dry = DryRun::default();
        (dry.ranks, dry.split, dry.stop_step) = (planned_ranks, tuning.split, flags.steps);
        if dry.ranks.is_some() {
            tuning.split = Split::AUTO;
        }
        let LoadedCase { case, blueprint } = read(comm, path, &flags.overrides())?;
        let destination = flags.destination(&format!("{}-check", case.name()));
        let (forecast, folder) =
            case.check(&*blueprint, &Context::new(comm, tuning)?, dry, &destination)?;
        if comm.rank() == 0 {
            print(&forecast, &folder);
            warning.iter().for_each(|warning| console::warn(warning));
        }
        Ok(())
    };
    launch_with(options, job, console::print_error).into()
}

fn print(forecast: &Forecast, folder: &Path) {
    let Forecast { description, ranks, peak_memory_bytes: memory, largest_part: [x, y, z], .. } =
        forecast;
    let exactly = |bytes: u64| format!("{} ({bytes} bytes)", in_bytes(bytes));
    console::print_description(description);
    for (name, value) in &description.constants.0 {
        print_fact(name, console::number(*value));
    }
    let ranks_in_words = counted(*ranks, "rank");
    if forecast.is_mesh {
        print_fact("parallel", format_args!("{ranks_in_words}, with about {x} nodes each"));
    } else {
        let split = Split(forecast.decomposition);
        print_fact("cells", forecast.cells);
        let largest = format!("up to {x} x {y} x {z} cells");
        print_fact("parallel", format_args!("{ranks_in_words} as {split}, with {largest} each"));
    }
    print_fact("memory per rank", exactly(*memory));
    print_fact("memory in all", in_bytes(memory.saturating_mul(*ranks as u64)));
    print_fact("a checkpoint", exactly(forecast.checkpoint_bytes));
    print_fact("an output", exactly(forecast.output_bytes));
    let disk = in_bytes(forecast.disk_bytes);
    let disk = match forecast.outputs {
        Some(outputs) => format!("up to {disk}, with {}", counted(outputs as usize, "output")),
        None => format!("{disk}, and more with each further output"),
    };
    print_fact("disk", disk);
    if !forecast.is_set_up {
        print_fact(
            "not checked",
            "what needs the whole grid, such as its fluid cells: it is too large to set up here",
        );
    }
    if forecast.is_set_up || !forecast.is_mesh {
        print_fact("preview", folder.join("preview.png").display());
    }
    forecast.warnings.iter().for_each(|warning| console::warn(warning));
}
