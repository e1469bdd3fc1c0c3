use haloflux_core::grid::*;
use proptest::prelude::*;

use crate::seeded;

fn parts(domain: Domain, ranks: usize, split: &str) -> [usize; 3] {
    Decomposition::new(domain, ranks, split.parse().unwrap()).unwrap().parts()
}

#[test]
fn the_automatic_split_has_little_surface_and_spares_the_fast_axis() {
    let cube = Domain::bounded(&[256; 3]).unwrap();
    assert_eq!(parts(cube, 2, "0x0x0"), [1, 1, 2]);
    assert_eq!(parts(cube, 8, "0x0x0"), [1, 2, 4]);
    assert_eq!(parts(cube, 2048, "0x0x0"), [4, 16, 32]);
    assert_eq!(parts(Domain::bounded(&[4096, 16, 16]).unwrap(), 8, "0x0x0"), [8, 1, 1]);
    assert_eq!(parts(Domain::bounded(&[64, 64]).unwrap(), 3, "0x0x0"), [1, 3, 1]);
    assert_eq!(parts(Domain::bounded(&[7, 2, 2]).unwrap(), 7, "0x0x0"), [7, 1, 1]);
}

#[test]
fn a_given_split_is_kept_and_its_zeros_are_chosen() {
    let cube = Domain::bounded(&[64; 3]).unwrap();
    assert_eq!(parts(cube, 8, "2x2x2"), [2, 2, 2]);
    assert_eq!(parts(cube, 16, "1x0x0"), [1, 4, 4]);
    assert_eq!(parts(cube, 6, "2x0"), [2, 3, 1]);
}

#[test]
fn a_split_that_cannot_be_is_refused_with_its_cause() {
    let square = Domain::bounded(&[64; 2]).unwrap();
    let refusal =
        |ranks, split| Decomposition::new(square, ranks, Split(split)).unwrap_err().to_string();
    assert!(refusal(4, [3, 0, 0]).contains("must multiply to 4"));
    assert!(refusal(4, [1, 2, 2]).contains("a 2D grid does not have"));
    assert!("2x2x2x2".parse::<Split>().is_err() && "2x-1".parse::<Split>().is_err());
}

#[test]
fn a_huge_grid_is_planned_without_allocating_it() {
    let domain = Domain::periodic(&[4096; 3]).unwrap();
    let grid = Grid::of_rank(Decomposition::new(domain, 32_768, Split([32; 3])).unwrap(), 32_767);
    let layout = grid.layout::<f64>(FieldShape::scalar().ghosts(1)).unwrap();
    assert_eq!(grid.halo_plan(&FaceHalo(1), &[layout]).unwrap().cost(32_767).sent, 6 * 128 * 128);
    assert_eq!(domain.id([4095; 3]), (1 << 36) - 1);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn chunks_tile_the_domain_evenly(cells in prop::collection::vec(1..14_usize, 1..=3), ranks in 1..40_usize) {
        let domain = Domain::bounded(&cells).unwrap();
        let decomposition = Decomposition::new(domain, ranks, Split::AUTO).unwrap();
        let mut owners = vec![0; domain.region().len()];
        for chunk in decomposition.chunks() {
            chunk.cells.indices().for_each(|index| owners[domain.id(index) as usize] += 1);
            for (axis, parts) in decomposition.parts().into_iter().enumerate() {
                let least = domain.shape()[axis] / parts;
                prop_assert!((least..=least + 1).contains(&chunk.cells.shape()[axis]));
            }
        }
        prop_assert_eq!(decomposition.chunks().count(), ranks);
        prop_assert!(owners.iter().all(|&count| count == 1));
    }

    #[test]
    fn a_region_minus_a_hole_is_the_rest(corners in prop::array::uniform4(prop::array::uniform3(-3..5_i64))) {
        let region = Region { lo: corners[0].map(|i| i - 3), hi: corners[1] };
        let hole = Region { lo: corners[2].map(|i| i - 3), hi: corners[3] };
        let mut rest: Vec<_> = region.minus(&hole).flat_map(|slab| slab.indices()).collect();
        rest.sort_by_key(|&[x, y, z]| [z, y, x]);
        prop_assert_eq!(rest, region.indices().filter(|&i| !hole.contains(i)).collect::<Vec<_>>());
    }
}
