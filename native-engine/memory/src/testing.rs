//! A host without a JVM, for tests and benchmarks.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use ferro_vector::{Batch, DataType, Error, Result, Vector};

use crate::{FileSplit, Host, InputId, SpillId};

/// Keeps inputs and spill files in memory, and grants memory up to a limit.
#[derive(Default)]
pub struct TestHost {
    pub memory_limit: Option<usize>,
    pub splits: Vec<FileSplit>,
    pub reserved: Cell<usize>,
    /// The chunks of each spill file that was created; `None` once it is deleted.
    pub spills: RefCell<Vec<Option<Vec<Vec<u8>>>>>,
    pub inputs: RefCell<Vec<VecDeque<Vec<u8>>>>,
}

impl TestHost {
    pub fn add_input(&self, chunks: Vec<Vec<u8>>) -> InputId {
        let mut inputs = self.inputs.borrow_mut();
        inputs.push(chunks.into());
        inputs.len() as InputId - 1
    }
}

impl Host for TestHost {
    fn read(&self, input: InputId) -> Result<Option<Vec<u8>>> {
        Ok(self.inputs.borrow_mut()[input as usize].pop_front())
    }

    fn evaluate(&self, _: u32, _: &Batch, _: DataType) -> Result<Vector> {
        Err(Error::invalid("the test host evaluates no expressions"))
    }

    fn splits(&self, _: InputId) -> Result<Vec<FileSplit>> {
        Ok(self.splits.clone())
    }

    fn read_file(&self, _: InputId, split: usize, offset: u64, len: usize) -> Result<Vec<u8>> {
        let file = std::fs::read(&self.splits[split].path).map_err(Error::invalid)?;
        Ok(file[offset as usize..][..len].to_vec())
    }

    fn read_split(&self, _: InputId, _: usize) -> Result<InputId> {
        Err(Error::invalid("the test host has no reader of its own"))
    }

    fn run_operator(&self, _: u32, _: InputId) -> Result<InputId> {
        Err(Error::invalid("the test host has no operators of its own"))
    }

    fn reserve(&self, bytes: usize, _: usize) -> Result<bool> {
        let total = self.reserved.get() + bytes;
        let granted = self.memory_limit.is_none_or(|limit| total <= limit);
        if granted {
            self.reserved.set(total);
        }
        Ok(granted)
    }

    fn release(&self, bytes: usize) {
        self.reserved.set(self.reserved.get() - bytes);
    }

    fn create_spill(&self) -> Result<SpillId> {
        let mut spills = self.spills.borrow_mut();
        spills.push(Some(Vec::new()));
        Ok(spills.len() as SpillId - 1)
    }

    fn write_spill(&self, spill: SpillId, chunk: &[u8]) -> Result<()> {
        self.spills.borrow_mut()[spill as usize].as_mut().expect("not deleted").push(chunk.into());
        Ok(())
    }

    fn read_spill(&self, spill: SpillId) -> Result<InputId> {
        Ok(self.add_input(self.spills.borrow()[spill as usize].clone().expect("not deleted")))
    }

    fn delete_spill(&self, spill: SpillId) {
        self.spills.borrow_mut()[spill as usize] = None;
    }

    fn check_cancelled(&self) -> Result<()> {
        Ok(())
    }
}
