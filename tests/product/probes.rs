use crate::harness::*;

#[test]
fn probes_interpolate_and_their_names_stay_text() {
    let scratch = Scratch::new();
    scratch.write(
        "mes cas/écoulement 1.toml",
        "[hydro]\ncells = [4]\nsize = [4]\norigin = [10]\nend_time = 0.1\n\
         states = [{ density = 1, energy = 1 }, { point = [12.5], density = 3, energy = 1 }]\n\
         [output]\nprobes = [{ name = '=a,\"b\"', point = [11.75] }, { from = [10], to = [14], samples = 3 }]\nevery = 999",
    );
    let mut command = with_time_limit(60, HALOFLUX);
    command.args(["run", "mes cas/écoulement 1.toml"]);
    scratch.run_by(command, "--ranks 3").succeeds();
    let read = |file: &str| scratch.read(&format!("runs/0001-écoulement 1/{file}"));
    assert!(read("probes.csv").starts_with("step,time,probe,x,y,density,energy,pressure,artificial_viscosity,velocity_x,velocity_y\n0,0.0,\"'=a,\"\"b\"\"\",11.75,0.5,1.5,1.0,"));
    let densities: Vec<_> = read("lines.csv")
        .lines()
        .skip(1)
        .take(3)
        .map(|line| line.split(',').nth(5).unwrap().to_owned())
        .collect();
    assert_eq!(densities, ["1.0", "2.0", "1.0"]);
    assert!(scratch.path("runs/0001-écoulement 1/history.png").exists());
}
