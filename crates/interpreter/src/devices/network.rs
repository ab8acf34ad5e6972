//! Messages between devices. A deadlock is found by counting who waits, never by a timeout.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use shardwright_ir::OpId;

use crate::error::{Fault, Result, Stop};
use crate::tensor::Tensor;

/// `send` and `recv` are matched apart from collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Channel {
    Collective,
    Direct,
}

/// An ordered queue of messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) channel: Channel,
}

pub(super) struct Message {
    /// The op that sent it.
    pub(super) op: OpId,
    pub(super) data: Tensor,
}

/// Sending never blocks, so what each device receives does not depend on timing.
pub(super) struct Network {
    state: Mutex<State>,
    /// One per device.
    wakeups: Vec<Condvar>,
}

struct State {
    queues: BTreeMap<Route, VecDeque<Message>>,
    /// The empty queue that each device waits at.
    waiting: Vec<Option<Route>>,
    /// The devices that neither wait nor have left. At 0, nothing can arrive any more.
    running: usize,
    is_stuck: bool,
}

impl Network {
    pub(super) fn new(size: usize) -> Network {
        let state = State {
            queues: BTreeMap::new(),
            waiting: vec![None; size],
            running: size,
            is_stuck: false,
        };
        Network { state: Mutex::new(state), wakeups: (0..size).map(|_| Condvar::new()).collect() }
    }

    /// The error for a message that is left when all devices have finished.
    pub(super) fn undelivered(&self) -> Option<Stop> {
        self.lock().queues.iter().find_map(|(route, queue)| {
            let fault = Fault::Communication(format!(
                "device {} never receives what this op sends",
                route.to
            ));
            Some(Stop::from(fault).at(queue.front()?.op).on(route.from))
        })
    }

    pub(super) fn size(&self) -> usize {
        self.wakeups.len()
    }

    pub(super) fn send(&self, route: Route, message: Message) {
        let mut state = self.lock();
        state.queues.entry(route).or_default().push_back(message);
        if state.waiting[route.to].take_if(|awaited| *awaited == route).is_some() {
            state.running += 1;
            self.wakeups[route.to].notify_one();
        }
    }

    pub(super) fn receive(&self, route: Route) -> Result<Message> {
        let mut state = self.lock();
        if state.queues.get(&route).is_none_or(VecDeque::is_empty) {
            state.waiting[route.to] = Some(route);
            self.pause(&mut state);
            let waits = |state: &mut State| state.waiting[route.to].is_some() && !state.is_stuck;
            state = self.wakeups[route.to]
                .wait_while(state, waits)
                .unwrap_or_else(PoisonError::into_inner);
        }
        let message = state.queues.get_mut(&route).and_then(VecDeque::pop_front);
        message.ok_or_else(|| Fault::Deadlock(route.from).into())
    }

    pub(super) fn leave(&self) {
        self.pause(&mut self.lock());
    }

    fn pause(&self, state: &mut State) {
        state.running = state.running.saturating_sub(1);
        if state.running == 0 && !state.is_stuck {
            state.is_stuck = true;
            self.wakeups.iter().for_each(Condvar::notify_one);
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
