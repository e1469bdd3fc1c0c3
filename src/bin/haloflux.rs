//! The `haloflux` command: the files that are built into it, and a call of `haloflux-cli`.

#![forbid(unsafe_code)]

use haloflux_cli::ShippedFiles;

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../cases/", $name)))),*]
    };
}

const CASES: &[(&str, &str)] = built_in!(
    "cavity.toml",
    "channel.toml",
    "cylinder.toml",
    "sphere_stl.toml",
    "wake.toml",
    "sphere_array.toml",
    "sod.toml",
    "sedov.toml",
    "naca0012.toml",
    "aerofoil.toml",
    "plate.toml",
    "fv_wake.toml",
    "fem_cylinder.toml",
    "fem_wake.toml",
    "fem_cylinder_3d.toml",
    "taylor_green.toml",
    "jet.toml",
    "flame.toml",
    "jet_flame.toml",
    "bench_lbm.toml",
    "bench_tunnel.toml",
    "bench_hydro.in",
    "bench_fv.toml",
    "bench_fem.toml",
    "job.slurm"
);

fn main() -> std::process::ExitCode {
    haloflux_cli::main(&ShippedFiles {
        cases: CASES,
        sphere: include_bytes!("../../cases/sphere.stl"),
        schema: include_str!("../../docs/case.schema.json"),
    })
}
