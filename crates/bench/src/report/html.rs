//! The report as a web page.

use base64::prelude::{BASE64_STANDARD, Engine};
use haloflux_core::Result;

use super::{Finding, HtmlReport, Sheet, TableCell};

pub(super) fn page(report: &HtmlReport) -> Result<String> {
    let fact = |(label, value): &(&str, String)| {
        format!("<dt>{}</dt><dd>{}</dd>", escaped(label), escaped(value))
    };
    let link = |finding: &Finding| {
        format!("<li><a href=\"#{}\">{}</a></li>", finding.name, escaped(&finding.title))
    };
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>haloflux bench</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n{}</style>\n\
         <h1>haloflux bench</h1>\n<dl>\n{}</dl>\n{}\
         <p>A timing is the slowest rank's, and the median of rounds in which all that is compared takes \
         turns. The small figures below it, and the lines through bars, are its quartiles.</p>\n\
         <nav><ol>\n{}</ol></nav>\n{}</html>\n",
        include_str!("page.css"),
        lines(&report.facts, fact),
        lines(&report.warnings, |warning| format!("<p class=\"warning\">{}</p>", escaped(warning))),
        lines(&report.findings, link),
        report.findings.iter().map(section).collect::<Result<String>>()?,
    ))
}

fn section(finding: &Finding) -> Result<String> {
    let title = escaped(&finding.title);
    let png = finding.figure().map(|figure| figure.to_png()).transpose()?;
    let picture = png.map(|png| BASE64_STANDARD.encode(png)).map(|data| {
        format!("<img alt=\"A plot of the tables below\" src=\"data:image/png;base64,{data}\">\n")
    });
    Ok(format!(
        "<section id=\"{0}\">\n<h2>{title}</h2>\n<p>{1} <code>haloflux bench {0}</code></p>\n<ul>\n{2}</ul>\n{3}{4}</section>\n",
        finding.name,
        escaped(&finding.method),
        lines(&finding.notes, |note| format!("<li>{}</li>", escaped(note))),
        picture.unwrap_or_default(),
        lines(&finding.sheets, table),
    ))
}

fn table(sheet: &Sheet) -> String {
    let element = |tag: &str, column: usize, content: String| {
        let class = if sheet.is_text(column) { " class=\"words\"" } else { "" };
        format!("<{tag}{class}>{content}</{tag}>")
    };
    let heading = |(column, text): (usize, &String)| element("th", column, escaped(text));
    let headings = sheet.headings.iter().enumerate().map(heading);
    let rows = lines(&sheet.rows, |row| {
        let cells =
            row.iter().map(TableCell::texts).enumerate().map(|(column, (value, spread))| {
                let spread = spread.map(|spread| format!("<small>{spread}</small>"));
                element("td", column, escaped(&value) + &spread.unwrap_or_default())
            });
        format!("<tr>{}</tr>", cells.collect::<String>())
    });
    format!(
        "<div class=\"sheet\"><h3>{}</h3><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>",
        escaped(&sheet.title),
        headings.collect::<String>()
    )
}

fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    items.iter().map(|item| line(item) + "\n").collect()
}

/// Text as the content of an element, with what is between backticks as code.
fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let part = |(nth, part): (usize, &str)| {
        if nth % 2 == 1 { format!("<code>{part}</code>") } else { part.to_owned() }
    };
    text.split('`').enumerate().map(part).collect()
}
