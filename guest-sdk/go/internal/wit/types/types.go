// Package types has the generic types that the generated bindings name.
package types

// The tags of an Option, as in the canonical ABI.
const (
	OptionNone = iota
	OptionSome
)

// The tags of a Result, as in the canonical ABI.
const (
	ResultOk = iota
	ResultErr
)

// Option is WIT's option.
type Option[T any] struct {
	which uint8
	held  T
}

func None[T any]() Option[T]       { return Option[T]{} }
func Some[T any](held T) Option[T] { return Option[T]{OptionSome, held} }
func (o Option[T]) Tag() uint8     { return o.which }

// Some returns the value, which is the zero value if there is none.
func (o Option[T]) Some() T { return o.held }

// Result is WIT's result.
type Result[T, E any] struct {
	which   uint8
	success T
	failure E
}

func Ok[T, E any](success T) Result[T, E]  { return Result[T, E]{which: ResultOk, success: success} }
func Err[T, E any](failure E) Result[T, E] { return Result[T, E]{which: ResultErr, failure: failure} }
func (r Result[T, E]) Tag() uint8          { return r.which }
func (r Result[T, E]) Ok() T               { return r.success }
func (r Result[T, E]) Err() E              { return r.failure }

// Tuple2 is WIT's pair.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}
