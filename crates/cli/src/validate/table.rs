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

/// The number in a named column, of the row that starts with these cells.
pub fn entry(csv: &str, row: &str, column: &str) -> f64 {
    let header = csv.lines().next().unwrap_or_default();
    let heading = header.split(',').position(|heading| heading == column);
    let row = csv.lines().find(|line| line.starts_with(&format!("{row},")));
    let cell = row.zip(heading).and_then(|(row, nth)| row.split(',').nth(nth));
    cell.and_then(|cell| cell.parse().ok()).expect("the table has the number")
}
