use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};

use arrow_buffer::ArrowNativeType;

/// A Spark type. Intervals arrive as the integers that hold them, and any type that the engine
/// does not know as `Binary`, in its UnsafeRow form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Timestamp,
    TimestampNtz,
    String,
    Binary,
    /// A nested value is a byte string too, laid out as `nested` describes.
    Struct(&'static [DataType]),
    Array(&'static DataType),
    Map(&'static DataType, &'static DataType),
}

/// A type with its name, and with those of the structs' fields within it.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Where there is one, it finds the field in a file, and the name does not.
    pub id: Option<i32>,
    pub data_type: DataType,
    /// A struct's fields, an array's element, or a map's key and value.
    pub children: Vec<Field>,
}

impl Field {
    /// Takes the names within the type from `names`, depth first.
    pub fn new(name: String, data_type: DataType, names: &mut dyn Iterator<Item = String>) -> Self {
        let named = matches!(data_type, DataType::Struct(_));
        let children = data_type.children().into_iter().map(|child| {
            let name = if named { names.next().unwrap_or_default() } else { String::new() };
            Self::new(name, child, names)
        });
        Self { name, id: None, data_type, children: children.collect() }
    }

    /// Takes an id for each name, in the same order.
    pub fn number(&mut self, named: bool, ids: &mut dyn Iterator<Item = Option<i32>>) {
        self.id = if named { ids.next().flatten() } else { None };
        let named = matches!(self.data_type, DataType::Struct(_));
        self.children.iter_mut().for_each(|child| child.number(named, ids));
    }
}

/// How values are stored. A boolean is a byte, 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Physical {
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    /// Arrow's 16-byte view of a byte string.
    View,
}

impl DataType {
    /// The most digits of a decimal that is stored as an `i64`.
    pub const MAX_LONG_DIGITS: u8 = 18;

    /// Keeps each distinct list of types for good, so that a nested type can be copied.
    pub fn intern(types: &[Self]) -> &'static [Self] {
        static KNOWN: LazyLock<Mutex<HashSet<&'static [DataType]>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().expect("nothing panics under the lock");
        known.get(types).copied().unwrap_or_else(|| {
            let kept = &*Vec::leak(types.to_vec());
            known.insert(kept);
            kept
        })
    }

    pub fn children(self) -> Vec<Self> {
        match self {
            Self::Struct(fields) => fields.into(),
            Self::Array(element) => vec![*element],
            Self::Map(key, value) => vec![*key, *value],
            _ => Vec::new(),
        }
    }

    pub fn is_nested(self) -> bool {
        matches!(self, Self::Struct(_) | Self::Array(_) | Self::Map(..))
    }

    #[inline]
    pub fn physical(self) -> Physical {
        match self {
            Self::Boolean | Self::Byte => Physical::I8,
            Self::Short => Physical::I16,
            Self::Int | Self::Date => Physical::I32,
            Self::Decimal { precision, .. } if precision > Self::MAX_LONG_DIGITS => Physical::I128,
            Self::Long | Self::Timestamp | Self::TimestampNtz | Self::Decimal { .. } => {
                Physical::I64
            }
            Self::Float => Physical::F32,
            Self::Double => Physical::F64,
            Self::String | Self::Binary | Self::Struct(_) | Self::Array(_) | Self::Map(..) => {
                Physical::View
            }
        }
    }

    /// Bytes in one value's slot.
    #[inline]
    pub fn width(self) -> usize {
        crate::with_slot!(self, T => size_of::<T>())
    }

    pub fn is_view(self) -> bool {
        self.physical() == Physical::View
    }

    /// Whether values are stored as integers of at most 64 bits.
    pub fn fits_long(self) -> bool {
        matches!(self.physical(), Physical::I8 | Physical::I16 | Physical::I32 | Physical::I64)
    }
}

/// A stored number.
pub trait Native: ArrowNativeType {
    /// An integer that orders as Spark orders the values: NaN is greatest and equal to itself,
    /// and the two zeros are equal.
    type Key: Copy + Ord + Into<i128>;

    fn key(self) -> Self::Key;

    #[inline]
    fn compare(self, other: Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

macro_rules! integer {
    ($($integer:ty),*) => {$(
        impl Native for $integer {
            type Key = Self;
            #[inline]
            fn key(self) -> Self {
                self
            }
        }
    )*};
}
integer!(i8, i16, i32, i64, i128);

macro_rules! float {
    ($float:ty, $key:ty) => {
        impl Native for $float {
            type Key = $key;
            #[inline]
            fn key(self) -> $key {
                let bits = (self + 0.0).to_bits() as $key;
                let ordered = if bits < 0 { bits ^ <$key>::MAX } else { bits };
                if self.is_nan() { <$key>::MAX } else { ordered }
            }
        }
    };
}
float!(f32, i32);
float!(f64, i64);

/// Runs `$body` with `$t` as the integer that is as wide as the type's slots.
#[macro_export]
macro_rules! with_slot {
    ($type:expr, $t:ident => $body:expr) => {{
        use $crate::Physical as P;
        match $type.physical() {
            P::I8 => $crate::with_type!($t = i8, $body),
            P::I16 => $crate::with_type!($t = i16, $body),
            P::I32 | P::F32 => $crate::with_type!($t = i32, $body),
            P::I64 | P::F64 => $crate::with_type!($t = i64, $body),
            P::I128 | P::View => $crate::with_type!($t = i128, $body),
        }
    }};
}

/// Runs `$body` with `$t` as the integer that stores the type, or else `$other`.
#[macro_export]
macro_rules! with_integer {
    ($type:expr, $t:ident => $body:expr, _ => $other:expr) => {{
        use $crate::Physical as P;
        match $type.physical() {
            P::I8 => $crate::with_type!($t = i8, $body),
            P::I16 => $crate::with_type!($t = i16, $body),
            P::I32 => $crate::with_type!($t = i32, $body),
            P::I64 => $crate::with_type!($t = i64, $body),
            _ => $other,
        }
    }};
}

/// Runs `$body` with `$t` as the float that stores the type, or else `$other`.
#[macro_export]
macro_rules! with_float {
    ($type:expr, $t:ident => $body:expr, _ => $other:expr) => {
        match $type.physical() {
            $crate::Physical::F32 => $crate::with_type!($t = f32, $body),
            $crate::Physical::F64 => $crate::with_type!($t = f64, $body),
            _ => $other,
        }
    };
}

/// Runs `$body` with `$t` as the number that stores the type, or `$view` for byte strings.
#[macro_export]
macro_rules! with_native {
    ($type:expr, $t:ident => $body:expr, view => $view:expr) => {
        $crate::with_integer!($type, $t => $body, _ => $crate::with_float!($type, $t => $body,
            _ => if $type.is_view() { $view } else { $crate::with_type!($t = i128, $body) }))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! with_type {
    ($t:ident = $type:ty, $body:expr) => {{
        type $t = $type;
        #[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
        let result = $body;
        result
    }};
}
