use ferro_vector::{Batch, DataType, Result, Vector};

/// Names something that a task reads: rows, frames, a scan's files or a parameter.
pub type InputId = u32;
pub type SpillId = u32;

/// A range of a file. A row group belongs to the split that holds its middle byte.
#[derive(Clone, Debug, Default)]
pub struct FileSplit {
    pub path: String,
    /// Whether `path` is on this machine's file system, to be read without the host.
    pub local: bool,
    /// Whether only Spark can read it, as with compressed text or a file with deleted rows.
    pub by_spark: bool,
    pub start: u64,
    pub length: u64,
    pub file_size: u64,
    pub modification_time: i64,
    /// The values of the partition and metadata columns, as a chunk of one row.
    pub constants: Vec<u8>,
}

/// One task's surroundings. Every call is made on the task's thread.
pub trait Host {
    /// The next chunk of an input, or `None` at its end.
    fn read(&self, input: InputId) -> Result<Option<Vec<u8>>>;

    /// Evaluates one of the host's expressions over its arguments. A row that throws is a failure.
    fn evaluate(&self, expression: u32, arguments: &Batch, result: DataType) -> Result<Vector>;

    /// The splits that a scan reads in this task.
    fn splits(&self, scan: InputId) -> Result<Vec<FileSplit>>;

    /// Exactly `len` bytes of the file that a scan's split lies in.
    fn read_file(&self, scan: InputId, split: usize, offset: u64, len: usize) -> Result<Vec<u8>>;

    /// Opens a split with Spark's own reader, as an input of rows.
    fn read_split(&self, scan: InputId, split: usize) -> Result<InputId>;

    /// Runs one of Spark's operators over an input of rows, and opens its output as another.
    fn run_operator(&self, operator: u32, rows: InputId) -> Result<InputId>;

    /// Asks for memory. All of it is granted, or none. `shared` is what the executor holds
    /// for no task in particular.
    fn reserve(&self, bytes: usize, shared: usize) -> Result<bool>;

    fn release(&self, bytes: usize);

    fn create_spill(&self) -> Result<SpillId>;

    fn write_spill(&self, spill: SpillId, chunk: &[u8]) -> Result<()>;

    /// Ends the writing of a spill file, and opens its chunks as an input. May be called again.
    fn read_spill(&self, spill: SpillId) -> Result<InputId>;

    fn delete_spill(&self, spill: SpillId);

    /// Fails if the task has been killed.
    fn check_cancelled(&self) -> Result<()>;
}
