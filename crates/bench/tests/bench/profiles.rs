//! The files that people edit: profiles and tuned settings.

use haloflux_bench::MachineProfile;
use haloflux_run::Case;
use haloflux_run::TuningFile;

use crate::model::ROUND;
use crate::shipped;

#[test]
fn a_profile_is_read_back_as_it_was_written() {
    for profile in MachineProfile::shipped_names().map(shipped) {
        assert_eq!(
            MachineProfile::read(&Case::parse("copy", &profile.to_toml()).unwrap()).unwrap(),
            profile
        );
    }
}

#[test]
fn a_fault_in_a_profile_is_shown_on_its_line() {
    for (good, bad, parts) in [
        ("bandwidth = 8e9", "bandwidth = 8", ["50 GB/s is 50e9", "line 14"]),
        ("latency = 1e-6", "latency = nan", ["latency`: must lie between", "line 14"]),
        ("latency = 1e-6", "latancy = 1e-6", ["did you mean `latency`", "line 14"]),
        (
            "two-sided = { latency = 1e-6",
            "twosided = { latency = 1e-6",
            ["the exchangers are", "line 14"],
        ),
        ("cores = 4,", "cores = 0,", ["load.1.cores", "line 8"]),
        ("[machine]", "[lbm]", ["only the table [machine]", "line 1"]),
    ] {
        let error =
            MachineProfile::read(&Case::parse("p.toml", &ROUND.replace(good, bad)).unwrap())
                .unwrap_err();
        assert!(
            error.exit_status() == 2 && parts.iter().all(|part| error.to_string().contains(part)),
            "{error}"
        );
    }
}

#[test]
fn settings_are_read_back_and_stand_for_flags() {
    let read = |text: &str| TuningFile::read(&Case::parse("t.toml", text)?);
    let settings =
        read("[tuning]\nranks = 4.0\nexchanger = 'Put-PSCW'\ndecomp = '1X2x2'\noverlap = 'OFF'")
            .unwrap();
    assert_eq!(settings.to_flags(), "--ranks 4 --exchanger put-pscw --decomp 1x2x2 --overlap off");
    assert_eq!(read(&settings.to_toml()).unwrap(), settings);
    for bad in ["threads = 0", "thread = 2", "decomp = 'two'", "exchanger = 'put'"] {
        assert!(
            read(&format!("[tuning]\n{bad}")).unwrap_err().to_string().contains("line 2"),
            "{bad}"
        );
    }
}
