//! Where the numbers are in a table whose names are not known beforehand, and which may have no header.

use std::path::Path;

use crate::error::quoted;
use crate::format::words;
use crate::matrix::MatrixOptions;
use crate::table::{Head, Table};
use crate::{Error, Result};

/// A comma comes after those that a table with decimal commas may use.
const SEPARATORS: [u8; 5] = *b";\t|, ";
/// Columns with these names number or label the rows, and describe nothing.
const LABEL_NAMES: [&str; 5] = ["id", "index", "unnamed_0", "label", "class"];
/// Rows that are looked at.
const SAMPLE: usize = 60;

pub(crate) struct Layout {
    pub numbers: Vec<usize>,
    pub labels: Option<usize>,
    /// The names of `numbers`; empty without a header.
    pub names: Vec<String>,
    pub left_out: Vec<String>,
}

/// The table, positioned before its first row of numbers.
pub(crate) fn open(path: &Path, options: MatrixOptions<'_>) -> Result<(Table, Layout)> {
    let head = Head::read_rows(path)?;
    let sample = |separator| (separator, head.rows(separator, SAMPLE));
    let splits = |(_, rows): &(u8, Vec<Vec<String>>)| {
        let numbered = || rows.iter().filter(|row| row.iter().any(|cell| is_number(cell)));
        2 * numbered().filter(|row| row.len() > 1).count() > numbered().count()
    };
    let (separator, rows) = SEPARATORS.into_iter().map(sample).find(splits).unwrap_or_else(|| sample(b','));

    // The later rows show what a row of data is like. Above the first such row come the header and any titles.
    let used = |row: &[String]| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
    // A spreadsheet's errors start as comments do, and their rows must not be dropped.
    let is_error = |cell: &str| !cell.contains(' ') && (cell.ends_with(['!', '?']) || cell == "#N/A");
    let is_comment = |row: &[String]| row.first().is_some_and(|cell| cell.starts_with('#') && !is_error(cell));
    let numbered: Vec<_> =
        rows.iter().filter(|row| !is_comment(row) && row.iter().any(|cell| is_number(cell))).collect();
    let later = &numbered[numbered.len() / 2..];
    let mut widths: Vec<usize> = later.iter().map(|row| used(row)).collect();
    widths.sort_unstable();
    let Some(&width) = widths.get(widths.len() / 2) else {
        let expected = "give a row of numbers for each item, or a .npy array, which may also have over 2,048 columns";
        return Err(head.refusal("no rows of numbers were found", expected));
    };
    let has_number = |row: &[String], column: usize| row.get(column).is_some_and(|cell| is_number(cell));
    let numeric: Vec<usize> = (0..width).filter(|&column| later.iter().any(|row| has_number(row, column))).collect();
    let is_data = |row: &Vec<String>| {
        let count = numeric.iter().filter(|&&column| has_number(row, column)).count();
        !is_comment(row) && ((count > 0 && used(row) >= width) || 2 * count > numeric.len())
    };
    let mut first = rows.iter().position(is_data).unwrap_or(0);
    first += usize::from(counts_columns(&rows[first][..used(&rows[first])], &rows[first + 1..]));
    let is_header = |row: &Vec<String>| used(row) > 1 || (width == 1 && used(row) == 1 && !is_comment(row));
    let above = rows[..first].iter().rposition(|row| used(row) > 0);
    let header = above.filter(|&at| is_header(&rows[at]) && (used(&rows[at]) == width || separator != b' '));

    let mut table = Table::start(head, separator, header.map_or(first, |at| at + 1))?;
    // Of two full rows, the upper has the names and the lower their units.
    let has_units = |at: usize| at > 0 && width > 1 && used(&rows[at - 1]) == width && !is_comment(&rows[at - 1]);
    let header = header.map(|at| at - usize::from(has_units(at)));
    let typed = header.map_or(&[][..], |at| &rows[at][..used(&rows[at])]);
    let mut names: Vec<String> = typed.iter().map(|name| words(name).join("_")).collect();
    let index = header.filter(|&at| rows[at][0].is_empty()).map(|_| 0);
    // A header of numbers is not looked for again, since a row of data could equal it.
    if header.is_none_or(|at| rows[at].iter().any(|cell| is_number(cell))) {
        table.forget_header();
    }
    names.resize(if header.is_some() { names.len() } else { width }, String::new());
    for (column, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        *name = format!("column_{}", column + 1);
    }
    table.rename(names.clone());

    let find = |typed: &str| {
        let missing =
            || Error::in_file(path, format!("there is no column named {}; check its spelling", quoted(typed)));
        table.column(&words(typed).join("_")).ok_or_else(missing)
    };
    let labels = options.labels.map(find).transpose()?;
    let mut skipped = options.skip.iter().map(|typed| find(typed)).collect::<Result<Vec<_>>>()?;
    skipped.extend(labels.into_iter().chain(index));
    // A column with no number in the sample may still be one of numbers, whose first values are missing.
    let data: Vec<_> = rows[first..].iter().filter(|row| is_data(row)).collect();
    let is_text = |column: usize| {
        let mut cells = data.iter().filter_map(|row| row.get(column));
        cells.clone().any(|cell| !is_missing(cell)) && !cells.any(|cell| is_number(cell))
    };
    let (numbers, others): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(|column| {
        !(skipped.contains(column) || LABEL_NAMES.contains(&names[*column].as_str()) || is_text(*column))
    });
    if numbers.is_empty() {
        return Err(Error::in_file(
            path,
            "no column of numbers is left; skip fewer, or rename one called id, index, label or class",
        ));
    }
    let named = |columns: &[usize]| columns.iter().map(|&column| names[column].clone()).collect();
    let layout = Layout {
        names: if header.is_some() { named(&numbers) } else { Vec::new() },
        left_out: named(&others),
        numbers,
        labels,
    };
    Ok((table, layout))
}

/// Whether a row is the header 0, 1, 2, ... that pandas writes for unnamed columns, and could hardly be data.
fn counts_columns(row: &[String], below: &[Vec<String>]) -> bool {
    let counts =
        |cells: &[String]| !cells.is_empty() && cells.iter().enumerate().all(|(at, cell)| *cell == at.to_string());
    let has_fractions = || below.iter().flatten().any(|cell| is_number(cell) && cell.contains(['.', ',']));
    match row {
        [first, rest @ ..] if first.is_empty() => counts(rest),
        _ => {
            let mut numbered = row.split(|cell| !is_number(cell)).filter(|run| !run.is_empty());
            let run = numbered.next().filter(|_| numbered.next().is_none()).unwrap_or(&[]);
            counts(run) && (run.len() > 4 || (run.len() > 1 && has_fractions()))
        }
    }
}

/// Loose on purpose: a badly written number must be reported, and not taken for text.
fn is_number(cell: &str) -> bool {
    let plain: String = cell.chars().filter(|&letter| !".,'%$€£\u{a0}\u{202f}".contains(letter)).collect();
    plain.contains(|letter: char| letter.is_ascii_digit()) && plain.replace('−', "-").trim().parse::<f64>().is_ok()
}

fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "nan", "null", "inf", "-inf"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}
