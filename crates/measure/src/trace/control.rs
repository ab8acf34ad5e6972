//! Loops and branches.

use shardwright_ir::{BlockId, IntPredicate, Key, OpId, OpKind, Scalar};

use super::tally::Tally;
use super::terms::{Loop, Term, TermId};
use super::walk::{Results, Walk};
use super::{Event, Guess, Known};

/// How many ops are walked, in all, to follow `while` loops one iteration at a time.
const MOST_UNROLLED: usize = 1 << 20;

/// One region of a branch.
struct Arm {
    /// Whether it runs.
    condition: Option<TermId>,
    tally: Tally,
    results: Vec<Known>,
}

impl Walk<'_, '_, '_> {
    pub(super) fn control(&mut self, op: OpId) -> Results {
        let body = self.body;
        let regions = body.regions(op);
        let is_simple = regions.iter().all(|&region| body.blocks(region).len() <= 1);
        match (body.kind(op), body.region_entry(op, 0), body.region_entry(op, 1)) {
            (OpKind::ScfFor, Some(block), _) => self.for_loop(op, block),
            (
                OpKind::ScfWhile | OpKind::TosaWhileLoop | OpKind::StablehloWhile,
                Some(before),
                Some(after),
            ) if is_simple => self.while_loop(op, before, after),
            (OpKind::ScfIf | OpKind::ScfIndexSwitch | OpKind::TosaCondIf, ..) => self.branch(op),
            (OpKind::StablehloIf | OpKind::StablehloCase, ..) => self.branch(op),
            (OpKind::ScfExecuteRegion, Some(block), _) if is_simple => self.block(block).into(),
            _ => {
                for &block in regions.iter().flat_map(|&region| body.blocks(region)) {
                    let (tally, _) = self.region(block, &[]);
                    self.count_once(op, &tally);
                }
                Results::new()
            }
        }
    }

    /// Walks a block with a tally of its own.
    fn region(&mut self, block: BlockId, arguments: &[Known]) -> (Tally, Vec<Known>) {
        for (index, &value) in self.body.arguments(block).iter().enumerate() {
            self.values[value] = arguments.get(index).cloned().unwrap_or_default();
            self.note_shape(value);
        }
        let outer = std::mem::take(&mut self.tally);
        let results = self.block(block);
        if let Some(&last) = self.body.ops(block).last() {
            self.tally.count(Event::Block(self.at(last)), TermId::ONE, 1.0);
        }
        (std::mem::replace(&mut self.tally, outer), results)
    }

    fn count_once(&mut self, op: OpId, tally: &Tally) {
        if self.tracer.communicates(tally) {
            self.guess(Guess::Trips, op);
        }
        self.tally.add(tally, 1.0);
    }

    fn for_loop(&mut self, op: OpId, block: BlockId) -> Results {
        let body = self.body;
        let (inits, over) = (&body.operands(op)[3..], self.bounds(op));
        let counter = over
            .filter(|over| over.depth < Loop::MOST_DEPTH)
            .map(|over| self.tracer.terms.intern(Term::Counter(over.depth)));
        let carried: Vec<Known> = self.all_known(inits).iter().map(Known::sizes_only).collect();
        let mut arguments = vec![Known { number: counter, ..Known::default() }];
        arguments.extend_from_slice(&carried);

        let outer = self.depth;
        self.depth = Loop::MOST_DEPTH.min(outer + 1);
        let (tally, yielded) = self.region(block, &arguments);
        self.depth = outer;

        let tracer = &mut *self.tracer;
        match over.map(|over| (over, tracer.terms.value(over.trips))) {
            Some((_, Some(trips)))
                if tally.is_constant(&tracer.terms, &tracer.constant_tallies) =>
            {
                self.tally.add(&tally, trips as f64);
            }
            Some((over, _)) => {
                let flat = tally.clone().flattened(&tracer.tallies);
                self.tally.add_mapped(&flat, |term| tracer.terms.sum(over, term));
            }
            None => self.count_once(op, &tally),
        }
        let results: Results = carried.iter().zip(&yielded).map(|(a, b)| a.common(b)).collect();
        // The body was walked with the sizes of the first iteration.
        if results[..] != carried[..] && self.tracer.communicates(&tally) {
            self.guess(Guess::GrowingSize, op);
        }
        results
    }

    fn bounds(&mut self, op: OpId) -> Option<Loop> {
        let operands = self.body.operands(op);
        let scalar = self.body.table().scalar(self.body.ty(operands[0]))?;
        let [start, end, step] = [0, 1, 2].map(|index| self.number(operands[index]));
        let (start, end, step) = (start?, end?, step?);
        let [first, last] = [start, end].map(|bound| self.widened(bound, scalar));
        let terms = &mut self.tracer.terms;
        let distance = terms.index_op(OpKind::ArithSubi, &[last, first]);
        let trips = terms.index_op(OpKind::ArithCeildivsi, &[distance, step]);
        let trips = terms.index_op(OpKind::ArithMaxsi, &[trips, TermId::ZERO]);
        Some(Loop { depth: self.depth, start, step, trips })
    }

    /// An integer of type `scalar` as an index, with its sign.
    pub(super) fn widened(&mut self, term: TermId, scalar: Scalar) -> TermId {
        if scalar.width() == Scalar::Index.width() {
            return term;
        }
        let terms = &mut self.tracer.terms;
        let spare = terms.constant((Scalar::Index.width() - scalar.width()).into());
        let raised = terms.index_op(OpKind::ArithShli, &[term, spare]);
        terms.index_op(OpKind::ArithShrsi, &[raised, spare])
    }

    /// Follows the loop while its condition is a constant, as that of a counted loop is.
    fn while_loop(&mut self, op: OpId, before: BlockId, after: BlockId) -> Results {
        let body = self.body;
        let mut size = 1;
        body.walk(op, &mut |_| size += 1);
        let mut state = self.all_known(body.operands(op));
        let mut is_first = true;
        loop {
            let (test, mut passed) = self.region(before, &state);
            let condition = passed.first().and_then(|known| known.number);
            let condition = condition.and_then(|term| self.tracer.terms.value(term));
            let hands_on = body.kind(op) == OpKind::ScfWhile;
            passed = if hands_on { passed.into_iter().skip(1).collect() } else { state };
            self.tally.add(&test, 1.0);
            if condition == Some(0) {
                break passed.into();
            }
            if condition.is_none() || self.tracer.unrolled > MOST_UNROLLED {
                let passed: Vec<Known> = passed.iter().map(Known::sizes_only).collect();
                let (tally, yielded) = self.region(after, &passed);
                self.tally.add(&tally, 1.0);
                if self.tracer.communicates(&test) || self.tracer.communicates(&tally) {
                    self.guess(if is_first { Guess::Trips } else { Guess::End }, op);
                }
                break passed.iter().zip(&yielded).map(|(a, b)| a.common(b)).collect();
            }
            self.tracer.unrolled += size;
            let (tally, yielded) = self.region(after, &passed);
            self.tally.add(&tally, 1.0);
            (state, is_first) = (yielded, false);
        }
    }

    fn branch(&mut self, op: OpId) -> Results {
        let body = self.body;
        let arguments = self.all_known(&body.operands(op)[1..]);
        let mut arms = Vec::new();
        for (region, condition) in self.conditions(op).into_iter().enumerate() {
            if let Some(block) = body.region_entry(op, region)
                && condition != Some(TermId::ZERO)
            {
                let (tally, results) = self.region(block, &arguments);
                arms.push(Arm { condition, tally, results });
            }
        }
        if arms.iter().any(|arm| arm.condition.is_none()) {
            self.count_costliest(op, &arms);
        }
        let tracer = &mut *self.tracer;
        for Arm { condition, tally, .. } in &arms {
            match *condition {
                Some(TermId::ONE) => self.tally.add(tally, 1.0),
                Some(condition) => {
                    let flat = tally.clone().flattened(&tracer.tallies);
                    self.tally.add_mapped(&flat, |term| tracer.terms.product(condition, term));
                }
                None => {}
            }
        }
        let result = |index: usize| {
            let mut arms =
                arms.iter().filter_map(|arm| Some((arm.condition, arm.results.get(index)?)));
            let first = arms.next().map(|arm| arm.1.clone()).unwrap_or_default();
            arms.fold(first, |earlier, (condition, own)| self.either(condition, own, &earlier))
        };
        (0..body.results(op).len()).map(result).collect()
    }

    /// Whether each region of a branch runs.
    fn conditions(&mut self, op: OpId) -> Vec<Option<TermId>> {
        let Some(selector) = self.number(self.body.operands(op)[0]) else {
            return vec![None; self.body.regions(op).len()];
        };
        let kind = self.body.kind(op);
        let cases = match kind {
            OpKind::ScfIndexSwitch => self.body.array_attr(op, Key::CASES).to_vec(),
            OpKind::StablehloCase => (0..self.body.regions(op).len() as i64 - 1).collect(),
            _ => vec![0],
        };
        let terms = &mut self.tracer.terms;
        // The first region runs if no case matches.
        let mut conditions = vec![Some(TermId::ONE)];
        for case in cases {
            let case = terms.constant(case);
            let differs = terms.test(IntPredicate::Ne, selector, case);
            conditions[0] = conditions[0].map(|default| terms.product(default, differs));
            conditions.push(Some(terms.test(IntPredicate::Eq, selector, case)));
        }
        // In a `case` the last one does.
        conditions.rotate_left(usize::from(kind == OpKind::StablehloCase));
        conditions
    }

    fn count_costliest(&mut self, op: OpId, arms: &[Arm]) {
        if arms.iter().any(|arm| self.tracer.communicates(&arm.tally)) {
            self.guess(Guess::Branch, op);
        }
        let tracer = &mut *self.tracer;
        let costs = arms.iter().map(|arm| {
            let flat = arm.tally.clone().flattened(&tracer.tallies);
            let device = tracer.evaluator.busiest(&tracer.terms, flat.bytes());
            let bytes = |(term, weight): (TermId, f64)| {
                weight * tracer.evaluator.on(&tracer.terms, term, device) as f64
            };
            (flat.bytes().map(bytes).sum::<f64>(), arm)
        });
        if let Some((_, arm)) = costs.max_by(|a, b| a.0.total_cmp(&b.0)) {
            self.tally.add(&arm.tally, 1.0);
        }
    }

    /// The value that is `then` where `condition` holds, and `otherwise` elsewhere.
    fn either(&mut self, condition: Option<TermId>, then: &Known, otherwise: &Known) -> Known {
        let mut pick = |a: Option<TermId>, b: Option<TermId>| {
            if a == b {
                return a;
            }
            Some(self.tracer.terms.index_op(OpKind::ArithSelect, &[condition?, a?, b?]))
        };
        let sizes = then.sizes.iter().zip(&otherwise.sizes).map(|(&a, &b)| pick(a, b)).collect();
        Known { sizes, number: pick(then.number, otherwise.number) }
    }
}

impl Known {
    fn sizes_only(&self) -> Known {
        Known { number: None, sizes: self.sizes.clone() }
    }

    /// The sizes that both have.
    fn common(&self, other: &Known) -> Known {
        let size = |(dim, &size): (usize, &Option<TermId>)| {
            size.filter(|_| other.sizes.get(dim).is_none_or(|&other| other == size))
        };
        Known { number: None, sizes: self.sizes.iter().enumerate().map(size).collect() }
    }
}
