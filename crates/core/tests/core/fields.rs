use haloflux_core::grid::*;
use ndarray::{Ix1, Ix2, Ix3, IxDyn, array};

fn second_of_two(cells: &[usize]) -> Grid {
    let domain = Domain::bounded(cells).unwrap();
    Grid::of_rank(Decomposition::new(domain, 2, Split([2, 1, 1])).unwrap(), 1)
}

#[test]
fn views_have_the_grid_s_axes_in_x_y_z_order() {
    let mut field = second_of_two(&[6, 2])
        .field::<i64>("u", FieldShape::scalar().ghosts(2))
        .unwrap()
        .allow_stale_ghosts();
    let (owned, stored) = (field.layout().owned(), field.layout().stored());
    field.fill_with(owned, |[x, y, _]| 10 * x + y);
    assert_eq!(field.view::<Ix2>(0, owned), array![[30, 31], [40, 41], [50, 51]]);
    assert_eq!(field.view::<IxDyn>(0, stored).shape(), [7, 6]);
    assert_eq!(field.view::<Ix3>(0, owned).dim(), (3, 2, 1));

    field.view_mut::<Ix2>(0, stored)[[0, 1]] = -1;
    assert_eq!(field[[1, -1, 0]], -1);
}

#[test]
fn the_last_chunk_of_a_bounded_axis_owns_the_top_node() {
    let field =
        second_of_two(&[6]).field::<f32>("u", FieldShape::scalar().at(Staggering::Node)).unwrap();
    assert_eq!(field.layout().owned().range(0), 3..7);
    assert_eq!(field.view::<Ix1>(0, field.layout().owned()).len(), 4);
}

#[test]
fn every_owned_row_starts_a_cache_line() {
    let field =
        second_of_two(&[23, 5, 7]).field::<f32>("u", FieldShape::vector(3).ghosts(3)).unwrap();
    for row in field.layout().owned().rows() {
        assert!(
            (0..3).all(|component| field.row(component, row).as_ptr().addr().is_multiple_of(64))
        );
    }
}

#[test]
fn a_field_that_cannot_fit_is_an_error() {
    let error = second_of_two(&[1 << 16; 3]).field::<f64>("u", FieldShape::vector(19)).unwrap_err();
    assert!(error.to_string().contains("cannot allocate"), "{error}");
}

#[test]
fn a_hash_sees_every_owned_value_and_no_split() {
    let hash = |ranks, changed: f32| {
        let hashes = haloflux_core::comm::in_process(ranks, |comm| {
            let grid = Grid::new(comm, Domain::bounded(&[7, 5])?, Split::AUTO)?;
            let mut field =
                grid.field("u", FieldShape::vector(2).ghosts(1).at(Staggering::Node))?;
            field.values_mut().fill(comm.rank() as f32);
            for index in field.layout().owned().indices() {
                field[index] = index[0] as f32;
                field[(1, index)] = if index == [7, 5, 0] { changed } else { 0.0 };
            }
            field.hash(comm)
        });
        hashes.unwrap()[0]
    };
    assert_eq!(hash(1, 0.0), hash(6, 0.0));
    assert_ne!(hash(6, 0.0), hash(6, -0.0));
}
