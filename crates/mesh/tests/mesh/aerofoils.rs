use haloflux_core::Result;
use haloflux_mesh::{BoundaryLayer, Mesh, MeshConfig, NacaMesh};

const ROUND: usize = 96;

fn of_digits(digits: &str, layer: Option<BoundaryLayer>) -> Mesh {
    let mut naca = NacaMesh::new(&[ROUND, 40]);
    naca.digits = digits.into();
    MeshConfig::from(naca).fitted_to(layer).load(&Default::default()).unwrap()
}

fn of_file(text: &str) -> Result<Mesh> {
    let (file, mut naca) = (tempfile::NamedTempFile::new().unwrap(), NacaMesh::new(&[ROUND, 40]));
    std::fs::write(&file, text).unwrap();
    naca.file = Some(file.path().into());
    MeshConfig::from(naca).load(&Default::default())
}

/// The height of the upper side or the lower at `x`, between the wall's nodes.
fn side(mesh: &Mesh, x: f64, is_upper: bool) -> f64 {
    let crossings = (0..ROUND).filter_map(|nth| {
        let ([x0, y0, _], [x1, y1, _]) = (mesh.points[nth], mesh.points[(nth + 1) % ROUND]);
        ((x0 < x) != (x1 < x)).then(|| y0 + (y1 - y0) * (x - x0) / (x1 - x0))
    });
    crossings.reduce(if is_upper { f64::max } else { f64::min }).unwrap()
}

fn lines(points: impl Iterator<Item = [f64; 3]>, scale: f64, between: &str) -> String {
    points.map(|[x, y, _]| format!("  {:.7}{between}{:.7}\n", scale * x, scale * y)).collect()
}

#[test]
fn five_digits_give_abbott_and_von_doenhoffs_ordinates() {
    let mesh = of_digits("NACA 23012", None);
    for (x, upper, lower) in
        [(0.1, 0.0643, -0.0292), (0.3, 0.0755, -0.0446), (0.6, 0.0547, -0.0367)]
    {
        assert!(
            (side(&mesh, x, true) - upper).abs() < 4e-4
                && (side(&mesh, x, false) - lower).abs() < 4e-4,
            "at {x}"
        );
    }
    // Reflex takes most of the camber from the rear.
    let reflexed = of_digits("23112", None);
    let camber = |mesh: &Mesh, x: f64| 0.5 * (side(mesh, x, true) + side(mesh, x, false));
    assert!(
        camber(&reflexed, 0.15) > camber(&mesh, 0.15)
            && camber(&reflexed, 0.9).abs() < 0.4 * camber(&mesh, 0.9)
    );
}

#[test]
fn a_file_gives_its_section_however_it_is_laid_out() {
    let known = of_digits("6409", None);
    let ring = || (0..=ROUND).map(|nth| known.points[nth % ROUND]);
    let nose = (0..ROUND)
        .min_by(|&one, &other| known.points[one][0].total_cmp(&known.points[other][0]))
        .unwrap();
    let sides = lines(ring().take(nose + 1).collect::<Vec<_>>().into_iter().rev(), 1.0, " ")
        + "\n"
        + &lines(ring().skip(nose), 1.0, " ");
    let opened = ring().zip(0..).map(|([x, y, z], nth)| {
        [x, y + 0.002 * x.powi(4) * if nth <= nose { 1.0 } else { -1.0 }, z]
    });
    for text in [
        format!("NACA 6409 9%\n{}", lines(ring(), 1.0, " ")),
        format!("6409\n{}\nfrom a wind tunnel\n", lines(ring().rev(), 100.0, "\t")),
        format!("\u{feff}x,y\n{}", lines(ring(), 250.0, ",")).replace('\n', "\r\n"),
        format!("Lednicer\n {}. {}.\n\n{sides}", nose + 1, ROUND + 1 - nose),
        sides.clone(),
        lines(opened, 1.0, " "),
    ] {
        let mesh = of_file(&text).unwrap();
        for (x, is_upper) in
            [0.02, 0.3, 0.7, 0.97].into_iter().flat_map(|x| [(x, true), (x, false)])
        {
            assert!(
                (side(&mesh, x, is_upper) - side(&known, x, is_upper)).abs() < 3e-4,
                "at {x} of {text}"
            );
        }
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let known = of_digits("0012", None);
    let whole = lines((0..=ROUND).map(|nth| known.points[nth % ROUND]), 1.0, " ");
    let half = String::from_iter(whole.split_inclusive('\n').take(70));
    for (text, cause) in [
        (String::new(), "0 pairs"),
        (half.clone(), "cut short"),
        (whole.replace('.', ","), "line 1 should be x and y"),
        (whole.replacen("0.5", "O.5", 1), "should be x and y"),
        (whole.replacen("0.5", "0.2", 1), "mistyped"),
        (format!("20 20\n0 0\n0.1 0.1\n{half}"), "announces 20 and 20"),
    ] {
        let error = of_file(&text).map(drop).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_first_cells_follow_the_reynolds_number() {
    for reynolds in [1e6, 1e9] {
        let layer = BoundaryLayer::new(reynolds, true);
        let mesh = of_digits("4415", Some(layer));
        let heights = (0..ROUND)
            .map(|nth| haloflux_core::space::distance(mesh.points[nth], mesh.points[nth + ROUND]));
        let y_plus = heights.fold(0.0, f64::max) * reynolds * layer.friction(1.0);
        assert!((0.3..0.7).contains(&y_plus), "{y_plus}");
    }
}
