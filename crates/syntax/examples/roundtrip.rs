//! Reads a file and prints it: `roundtrip FILE [generic] [source] [locations] [verify] [time] [19|20|21|22]`.

use std::error::Error;
use std::time::Instant;

use shardwright_ir::SharedText;
use shardwright_ir::verify::{self, Strictness};
use shardwright_syntax::{Names, PrintOptions, Release, parse_file, print_file};

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    let text: SharedText = std::fs::read_to_string(words.first().ok_or("name a file")?)?.into();
    let started = Instant::now();
    let file = parse_file(&text).map_err(|error| {
        format!("line {}: {error}", text[..error.span.start].matches('\n').count() + 1)
    })?;
    let parsing = started.elapsed();
    if has("verify")
        && let Some(problem) = verify::module(&file.parsed.body, Strictness::Strict).first()
    {
        let line = text[..file.parsed.map.op(problem.op).start].matches('\n').count() + 1;
        return Err(format!("line {line}: {}", problem.message).into());
    }
    let chosen = ["19", "20", "21", "22"].into_iter().zip(Release::ALL).find(|row| has(row.0));
    let options = PrintOptions {
        release: chosen.map_or(file.parsed.releases.preferred(), |row| row.1),
        generic: has("generic"),
        locations: has("locations"),
        names: if has("source") { Names::Source } else { Names::Upstream },
        aliases: &file.aliases,
    };
    let printed = print_file(&file, &file.parsed.body, &options).map_err(|it| it.message)?;
    if has("time") {
        let ops = file.parsed.body.op_count() as u32;
        let printing = started.elapsed() - parsing;
        println!("{ops} ops; each read in {:?}, printed in {:?}", parsing / ops, printing / ops);
    } else {
        print!("{printed}");
    }
    Ok(())
}
