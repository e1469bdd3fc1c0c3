//! The `haloflux` command: the files that are built into it, and a call of `haloflux-cli`.

#![forbid(unsafe_code)]

use haloflux_cli::ShippedFiles;

macro_rules! built_in {
    ($include:ident: $($name:literal),*) => {
        &[$(($name, $include!(concat!("../../cases/", $name)))),*]
    };
}

const CASES: &[(&str, &str)] = built_in!(
    include_str:
    "cavity.toml",
    "channel.toml",
    "cylinder.toml",
    "sphere_stl.toml",
    "wake.toml",
    "ahmed.toml",
    "sphere_array.toml",
    "heated_cavity.toml",
    "heat_sink.toml",
    "stirred_tank.toml",
    "sod.toml",
    "sedov.toml",
    "sedov_3d.toml",
    "naca0012.toml",
    "aerofoil.toml",
    "plate.toml",
    "fv_wake.toml",
    "fem_cylinder.toml",
    "fem_wake.toml",
    "fem_cylinder_3d.toml",
    "fem_heated_cavity.toml",
    "fem_heat_sink.toml",
    "taylor_green.toml",
    "dns_channel.toml",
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
        surfaces: built_in!(include_bytes: "sphere.stl", "ahmed_25.stl", "ahmed_35.stl"),
        schema: include_str!("../../docs/case.schema.json"),
    })
}
