;; What every test guest starts with. Its memory: 0 the plan, 64 one action, 256 results of imports,
;; 1024 the guest's data, 32768 the heap, and from 65536 a page of zeros.
(import "trimtab:plugin/snapshot@0.1.0" "controller" (func $controller (param i32)))
(import "trimtab:plugin/snapshot@0.1.0" "current-key" (func $current-key (param i32)))
(import "trimtab:plugin/snapshot@0.1.0" "target" (func $target (param i32)))
(import "trimtab:plugin/snapshot@0.1.0" "get" (func $get (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)))
(import "trimtab:plugin/snapshot@0.1.0" "select" (func $select (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)))
(import "trimtab:plugin/snapshot@0.1.0" "now-ms" (func $now-ms (result i64)))
(import "trimtab:plugin/snapshot@0.1.0" "random-bytes" (func $random-bytes (param i32 i32)))
(import "trimtab:plugin/snapshot@0.1.0" "config" (func $config (param i32)))
(import "trimtab:plugin/snapshot@0.1.0" "memo" (func $memo (param i32)))
(import "trimtab:plugin/snapshot@0.1.0" "outcomes" (func $outcomes (param i32)))
(import "trimtab:plugin/log@0.1.0" "log" (func $log (param i32 i32 i32)))

(memory (export "memory") 2)
(global $heap (mut i32) (i32.const 32768))

(func (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
  (global.get $heap)
  (global.set $heap (i32.and (i32.add (global.get $heap) (i32.add (local.get $size) (i32.const 7))) (i32.const -8))))

;; Makes the plan one action that remembers these bytes.
(func $remember (param $at i32) (param $length i32)
  (i32.store (i32.const 64) (i32.const 3))
  (i32.store (i32.const 68) (local.get $at))
  (i32.store (i32.const 72) (local.get $length))
  (call $actions (i32.const 64) (i32.const 1)))

(func $actions (param $at i32) (param $count i32)
  (i32.store (i32.const 0) (local.get $at))
  (i32.store (i32.const 4) (local.get $count)))

;; Logs the string whose address and length are stored here.
(func $say (param $at i32)
  (call $log (i32.const 1) (i32.load (local.get $at)) (i32.load offset=4 (local.get $at))))

;; Takes seconds, but ends, so that a broken deadline fails its test and does not hang it.
(func $spin (local $turns i64)
  (loop $again
    (local.set $turns (i64.add (local.get $turns) (i64.const 1)))
    (br_if $again (i64.lt_u (local.get $turns) (i64.const 20_000_000_000)))))
