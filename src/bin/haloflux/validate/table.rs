/// The rows of two named columns of a built-in CSV table.
pub fn columns(csv: &str, names: [&str; 2]) -> Vec<[f64; 2]> {
    let mut rows = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap_or_default();
    let columns = names.map(|name| {
        header.iter().position(|&heading| heading == name).expect("the table has the column")
    });
    rows.map(|row| columns.map(|column| row[column].parse().expect("the table holds numbers")))
        .collect()
}
