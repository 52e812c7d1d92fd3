//! Operators' state that spills: when its own growth is refused, and when Spark or another
//! operator asks for the memory.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use ferro_io::SpillFile;
use ferro_memory::Reservation;
use ferro_vector::{Batch, DataType, Error, Result};

use crate::node::from_fn;
use crate::{Context, Stream, join};

/// An operator that is refused memory spills itself, unless another holds this many times as much.
const DISPROPORTION: usize = 8;

pub trait Spillable {
    /// Moves what it can to disk. It must not pull from the operator's input.
    fn spill(&mut self) -> Result<()>;
}

/// State with its reservation. It may be spilled at any time outside `with`.
pub struct Held<'a, S> {
    cx: Context<'a>,
    inner: Rc<RefCell<Inner<'a, S>>>,
}

struct Inner<'a, S> {
    state: S,
    reservation: Reservation<'a>,
    /// Of a spill that another asked for. It is the owner who raises it.
    failure: Option<Error>,
}

impl<'a, S: Spillable + 'a> Held<'a, S> {
    pub fn new(cx: Context<'a>, state: S) -> Self {
        Self::reserved(cx, state, cx.reservation())
    }

    pub fn reserved(cx: Context<'a>, state: S, reservation: Reservation<'a>) -> Self {
        let inner = Rc::new(RefCell::new(Inner { state, reservation, failure: None }));
        let holder: Weak<dyn Holder + 'a> = Rc::<RefCell<Inner<S>>>::downgrade(&inner);
        // SAFETY: the pointer can be upgraded only while `inner` lives, which is within `'a`.
        let holder =
            unsafe { std::mem::transmute::<Weak<dyn Holder + 'a>, Weak<dyn Holder>>(holder) };
        let mut holders = cx.holders().0.borrow_mut();
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push(holder);
        Self { cx, inner }
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
        let mut inner = self.inner.borrow_mut();
        inner.failure.clone().map_or_else(|| work(&mut inner.state), Err)
    }

    /// Whether the state may hold `bytes` in all.
    pub fn try_hold(&self, bytes: usize) -> Result<bool> {
        try_hold(self.cx, &mut self.inner.borrow_mut().reservation, bytes)
    }

    pub fn hold_or_spill(&self, bytes: usize) -> Result<()> {
        if !self.try_hold(bytes)? {
            self.inner.give_back();
        }
        self.with(|_| Ok(()))
    }

    pub fn into_parts(self) -> Result<(S, Reservation<'a>)> {
        let inner = Rc::into_inner(self.inner).expect("the one strong pointer").into_inner();
        inner.failure.map_or(Ok((inner.state, inner.reservation)), Err)
    }
}

/// As `Reservation::try_hold`, but first makes room where that costs less than a spill.
pub fn try_hold(cx: Context, reservation: &mut Reservation, bytes: usize) -> Result<bool> {
    while !reservation.try_hold(bytes, join::shared_bytes())? {
        if !join::drop_idle_tables() && !cx.holders().reclaim(DISPROPORTION * bytes) {
            return Ok(false);
        }
    }
    Ok(true)
}

trait Holder {
    /// None while its owner is at work on it.
    fn reclaimable(&self) -> usize;
    fn give_back(&self);
}

impl<S: Spillable> Holder for RefCell<Inner<'_, S>> {
    fn reclaimable(&self) -> usize {
        self.try_borrow().map_or(0, |inner| inner.reservation.len())
    }

    fn give_back(&self) {
        let mut inner = self.borrow_mut();
        inner.failure = inner.failure.take().or_else(|| inner.state.spill().err());
        inner.reservation.free();
    }
}

/// All the state of one task that can spill.
#[derive(Default)]
pub struct Holders(RefCell<Vec<Weak<dyn Holder>>>);

impl Holders {
    /// Spills the largest state, if that holds more than `bytes`. Returns whether it did.
    pub fn reclaim(&self, bytes: usize) -> bool {
        let largest =
            self.0.borrow().iter().filter_map(Weak::upgrade).max_by_key(|held| held.reclaimable());
        largest.filter(|held| held.reclaimable() > bytes).map(|held| held.give_back()).is_some()
    }
}

/// The output of a finished state. If its memory is asked for, the rest goes through a file.
pub fn emit<'a>(
    cx: Context<'a>,
    reservation: Reservation<'a>,
    types: &[DataType],
    batches: impl Iterator<Item = Result<Batch>> + 'a,
) -> Stream<'a> {
    struct Rest<'a>(Context<'a>, Vec<DataType>, Stream<'a>);

    impl Spillable for Rest<'_> {
        fn spill(&mut self) -> Result<()> {
            let Self(cx, types, batches) = self;
            *batches = Box::new(spill_all(*cx, &mut *batches)?.into_batches(types, cx.batch_size)?);
            Ok(())
        }
    }

    let rest = Held::reserved(cx, Rest(cx, types.into(), Box::new(batches)), reservation);
    from_fn(move || rest.with(|rest| rest.2.next().transpose()))
}

pub fn spill_all<'a>(
    cx: Context<'a>,
    batches: impl Iterator<Item = Result<Batch>>,
) -> Result<SpillFile<'a>> {
    let mut file = cx.spill_file()?;
    for batch in batches {
        cx.poll()?;
        file.write(&batch?)?;
    }
    Ok(file)
}

/// The batches of a file, or none.
pub fn unspill<'a>(
    cx: Context<'a>,
    file: Option<SpillFile<'a>>,
    types: &[DataType],
) -> Result<Stream<'a>> {
    let batches = file.map(|file| file.into_batches(types, cx.batch_size)).transpose()?;
    Ok(Box::new(batches.into_iter().flatten()))
}
