//! Wavefront's OBJ files. Only vertices, faces and the names of groups are read.

use super::polygons::Polygons;
use super::stl::{RawFacets, number};

pub(super) fn parse(text: &str) -> Result<RawFacets, String> {
    let (mut polygons, mut statement) = (Polygons::default(), String::new());
    for (line, place) in text.split(if text.contains('\n') { '\n' } else { '\r' }).zip(1..) {
        let line = line.split('#').next().unwrap_or_default().trim_end();
        // A backslash carries a statement on.
        statement += line.trim_end_matches('\\');
        statement.push(' ');
        if !line.ends_with('\\') {
            read(&statement, place, &mut polygons)
                .map_err(|problem| format!("line {place}: {problem}"))?;
            statement.clear();
        }
    }
    let names = std::mem::take(&mut polygons.names);
    Ok(RawFacets { facets: polygons.into_facets("line", 1)?, names, lacks_its_end: false })
}

fn read(statement: &str, place: usize, polygons: &mut Polygons) -> Result<(), String> {
    let mut words = statement.split_ascii_whitespace();
    match words.next() {
        Some("v") => {
            let mut coordinate =
                || words.next().and_then(number).ok_or("a vertex needs three finite numbers");
            polygons.vertices.push([coordinate()?, coordinate()?, coordinate()?]);
        }
        Some("f") => {
            for word in words {
                // The numbers of a texture's point and of a normal may follow. A negative one counts back.
                polygons.corners.push(
                    match word.split('/').next().unwrap_or_default().parse::<i64>() {
                        Ok(nth @ 1..) => nth - 1,
                        Ok(back @ ..=-1) => polygons.vertices.len() as i64 + back,
                        _ => {
                            return Err(format!(
                                "`{word:.40}` stands where the number of a vertex should be"
                            ));
                        }
                    },
                );
            }
            polygons.faces.push([polygons.corners.len(), place]);
        }
        Some("g" | "o") => {
            let facets = polygons.corners.len().saturating_sub(2 * polygons.faces.len());
            polygons.names.push((facets, Vec::from_iter(words).join(" ")));
        }
        Some("surf") => return Err("it has a free-form surface: export it as polygons".into()),
        _ => {}
    }
    Ok(())
}
