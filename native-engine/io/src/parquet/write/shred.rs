//! Takes a column apart into the values and levels of its leaves.

use ferro_vector::nested::children;
use ferro_vector::{Array, ArrayBuilder, DataType, Value};
use parquet::basic::Repetition;
use parquet::schema::types::Type;

pub struct Leaf<V = Array> {
    /// Those that are not null.
    pub values: V,
    pub repetitions: Vec<i16>,
    pub definitions: Vec<i16>,
}

pub fn leaves(field: &Type, column: &Array) -> Vec<Leaf> {
    if field.is_primitive() {
        let valid = column
            .nulls()
            .map(|nulls| nulls.valid_indices().map(|row| row as u32).collect::<Vec<_>>());
        let mut definitions = vec![1; column.len()];
        column.for_each_null(|row| definitions[row] = 0);
        let values = valid.map_or_else(|| column.clone(), |rows| column.take(&rows));
        return vec![Leaf { values, repetitions: Vec::new(), definitions }];
    }
    let mut leaves = Vec::new();
    let root = Node::new(field, column.data_type(), 0, &mut leaves);
    (0..column.len()).for_each(|row| root.shred(column.value(row), 0, 0, &mut leaves));
    let finish = |Leaf { mut values, repetitions, definitions }: Leaf<ArrayBuilder>| Leaf {
        values: values.finish(),
        repetitions,
        definitions,
    };
    leaves.into_iter().map(finish).collect()
}

struct Node {
    data_type: DataType,
    optional: bool,
    /// The repetition level of its elements, if it has any.
    depth: i16,
    leaves: std::ops::Range<usize>,
    children: Vec<Node>,
}

impl Node {
    /// Lists and maps have the standard three levels.
    fn new(
        field: &Type,
        data_type: DataType,
        outer_depth: i16,
        leaves: &mut Vec<Leaf<ArrayBuilder>>,
    ) -> Self {
        let first = leaves.len();
        let (parts, depth) = match data_type {
            DataType::Struct(_) => (field.get_fields(), outer_depth),
            DataType::Array(_) | DataType::Map(..) => {
                (field.get_fields()[0].get_fields(), outer_depth + 1)
            }
            _ => {
                leaves.push(Leaf {
                    values: ArrayBuilder::new(data_type),
                    repetitions: Vec::new(),
                    definitions: Vec::new(),
                });
                (&[][..], outer_depth)
            }
        };
        let children = parts
            .iter()
            .zip(data_type.children())
            .map(|(part, child)| Self::new(part, child, depth, leaves))
            .collect();
        let optional = field.get_basic_info().repetition() == Repetition::OPTIONAL;
        Self { data_type, optional, depth, leaves: first..leaves.len(), children }
    }

    fn shred(
        &self,
        value: Value,
        repetition: i16,
        outer_definition: i16,
        leaves: &mut [Leaf<ArrayBuilder>],
    ) {
        let definition = outer_definition + i16::from(self.optional && !value.is_null());
        let parts = value
            .bytes()
            .filter(|_| self.data_type.is_nested())
            .map(|bytes| children(self.data_type, bytes));
        let Some(parts) = parts.filter(|parts| parts.len() > 0) else {
            for leaf in &mut leaves[self.leaves.clone()] {
                leaf.repetitions.push(repetition);
                leaf.definitions.push(definition);
                if !value.is_null() && !self.data_type.is_nested() {
                    leaf.values.push_value(value);
                }
            }
            return;
        };
        let definition = definition + i16::from(!matches!(self.data_type, DataType::Struct(_)));
        for (number, ((_, part), child)) in parts.zip(self.children.iter().cycle()).enumerate() {
            child.shred(
                part,
                if number < self.children.len() { repetition } else { self.depth },
                definition,
                leaves,
            );
        }
    }
}
