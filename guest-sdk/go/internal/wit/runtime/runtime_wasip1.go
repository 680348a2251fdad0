// Package runtime has the allocator that the generated bindings and the host call. It takes the place of the
// Bytecode Alliance's go.bytecodealliance.org/pkg/wit/runtime, whose use of sbrk and of the adapter's clock it follows.
package runtime

import (
	"runtime"
	"runtime/debug"
	"unsafe"
)

var heapIsReady bool

func init() {
	// The collector reads the wall clock, which traps while the host is calling realloc. An instance lives for one
	// call, so its garbage goes with it.
	debug.SetGCPercent(-1)
	heapIsReady = true
}

// Allocate returns memory that suits any alignment, and keeps it alive until the pinner lets go.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	memory := fromHeap(size)
	pinner.Pin(memory)
	return memory
}

// Unpin has nothing to do: no collection can start between realloc and the bindings' use of its memory.
func Unpin() {}

func fromHeap(size uintptr) unsafe.Pointer {
	return unsafe.Pointer(&make([]uint64, size/8+1)[0])
}

//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, _, size uintptr) unsafe.Pointer {
	if !heapIsReady {
		// The WASI adapter wants its stack and state while Go is still starting. Whole pages suit any alignment.
		return sbrk(size)
	}
	pauseClock(true)
	memory := fromHeap(size)
	if oldSize > 0 {
		copy(unsafe.Slice((*byte)(memory), size), unsafe.Slice((*byte)(old), oldSize))
	}
	pauseClock(false)
	return memory
}

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// While it is paused, the adapter answers for the monotonic clock without calling the host.
//
//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)
