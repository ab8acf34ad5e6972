//! Reads, verifies and prints each segment of a file, as the engine does: `segments FILE [ROUNDS]`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use shardwright_ir::{SharedText, verify};
use shardwright_syntax::scan::{Kind, State, pieces};
use shardwright_syntax::{Names, PrintOptions, Release, parse_aliases, parse_ops, print_ops};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SEGMENT_SIZE: usize = 512;

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args().skip(1);
    let text = std::fs::read_to_string(words.next().ok_or("name a file")?)?;
    let rounds = words.next().map_or(Ok(1), |word| word.parse())?;
    let pieces = Vec::from_iter(pieces(
        &text,
        State::default(),
        shardwright_syntax::scan::Cuts::Steady(SEGMENT_SIZE),
    ));
    let texts =
        |kind| pieces.iter().filter(move |it| it.kind == kind).map(|it| &text[it.range.clone()]);
    let aliases = parse_aliases(&String::from_iter(texts(Kind::Aliases)).into())?;
    let options = PrintOptions {
        release: Release::Llvm22,
        generic: false,
        locations: true,
        names: Names::Source,
        aliases: &aliases,
    };

    let (mut ops, mut total) = (0, [Duration::ZERO; 3]);
    for segment in texts(Kind::Segment).map(SharedText::from) {
        // The best round of each segment is the one that nothing interrupted.
        let mut best = [Duration::MAX; 3];
        for round in 0..rounds {
            let body = timed(&mut best[0], || parse_ops(&segment, &aliases))?.body;
            timed(&mut best[1], || verify::ops(&body, verify::Around::Function));
            let mut out = String::with_capacity(2 * segment.len());
            timed(&mut best[2], || print_ops(&mut out, &body, 2, &options))
                .map_err(|problem| problem.message)?;
            ops += if round == 0 { body.op_count() as u32 } else { 0 };
        }
        total.iter_mut().zip(best).for_each(|(sum, time)| *sum += time);
    }
    let [read, verified, printed] = total.map(|time| time / ops.max(1));
    println!("{ops} ops; each read in {read:?}, verified in {verified:?}, printed in {printed:?}");
    Ok(())
}

fn timed<T>(best: &mut Duration, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = black_box(work());
    *best = started.elapsed().min(*best);
    result
}
