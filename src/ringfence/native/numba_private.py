"""Every name that we use and that Numba does not promise to keep. Check each before raising the
cap on Numba's version: tests/native exercises them all."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from ringfence.native.deferred import (
    Deferred,
    deferred_module,
    extending,
    numba,
    registrations,
    types,
)

cgutils = deferred_module("numba.core.cgutils")

# An unset `fastmath` would be inherited from the caller. `_nrt` is reference counting.
_OPTIONS = {
    "fastmath": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "_nrt": False,
}


class Callee(Deferred):
    """A function for compiled code to call. Numba asks for its type when it meets the name."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target

        function = self._made()
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(function)


def new_helper(function: Callable[..., Any], *, inline: bool) -> Any:
    dispatcher = _dispatcher(function, inline=inline)
    compile_for = dispatcher.get_call_template
    # Numba would compile it again for each constant that is passed to it.
    dispatcher.get_call_template = lambda args, kws: compile_for(
        tuple(map(types.unliteral, args)), kws
    )
    return dispatcher


def _dispatcher(function: Callable[..., Any], *, inline: bool) -> Any:
    for register in registrations:
        register()
    return numba.njit(pipeline_class=_pipeline(), forceinline=inline, **_OPTIONS)(function)


@functools.cache
def _pipeline() -> type:
    """Numba's compiler, made to stop at optimised LLVM code. Machine code for every helper would
    never run, and would add up to a quarter to the time."""
    from numba.core.codegen import AOTCPUCodegen
    from numba.core.compiler import Compiler

    codegen = AOTCPUCodegen("ringfence", cpu_name="host")

    class Pipeline(Compiler):
        def __init__(self, typing: Any, target: Any, _library: Any, *others: Any) -> None:
            # The dispatcher files each result under a built-in function, which we never call.
            target = target.subtarget(get_executable=lambda *_: object().__dir__)
            super().__init__(typing, target, codegen.create_library("kernel"), *others)

    return Pipeline


class Compiled:
    """A kernel as optimised LLVM code, and how to call it in Numba's calling convention."""

    def __init__(self, function: Callable[..., Any], argument_types: tuple[Any, ...]) -> None:
        from numba.core.compiler_lock import global_compiler_lock

        dispatcher = _dispatcher(function, inline=False)
        with global_compiler_lock:
            dispatcher.compile(argument_types)
            result = dispatcher.overloads[argument_types]
            if result.library.has_dynamic_globals:  # Asking finishes the optimisation.
                raise TypeError(f"{function.__name__} holds an address that only this process has")
        self.argument_types = argument_types
        self.llvm_code: str = dispatcher.inspect_llvm(argument_types)
        self.context, self._description = result.target_context, result.fndesc

    def python_api(self, builder: Any) -> Any:
        return self.context.get_python_api(builder)

    def call(self, builder: Any, arguments: list[Any], *, raiser: Any, nogil: bool) -> None:
        """Call the kernel, and return its result as a Python object.

        If it fails, the Python function `raiser` is given the pickle of its exception.
        """
        python, result_type = self.python_api(builder), self._description.restype
        callee = self.context.declare_function(builder.module, self._description)
        thread = python.save_thread() if nogil else None
        status, result = self.context.call_conv.call_function(
            builder, callee, result_type, self.argument_types, arguments, attrs=("noinline",)
        )
        if nogil:
            python.restore_thread(thread)
        with builder.if_then(status.is_error, likely=False):
            exception = builder.load(status.excinfoptr)
            start, size = (builder.extract_value(exception, at) for at in range(2))
            pickled = python.bytes_from_string_and_size(start, builder.zext(size, cgutils.intp_t))
            python.call_function_objargs(raiser, [pickled])
            python.decref(pickled)
            builder.ret(python.get_null_object())
        with builder.if_then(status.is_none):
            python.return_none()
        if isinstance(result_type, types.Optional):
            result_type = result_type.type
        builder.ret(python.from_native_return(result_type, result, None))


def array_fields(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """An array's `data`, `nitems`, `shape` and `strides`."""
    return context.make_array(array_type)(context, builder, array)


def new_array(context: Any, builder: Any, array_type: Any, **fields: Any) -> Any:
    """An array over memory that it does not own, from its `data`, `shape` and `strides`."""
    from numba.np.arrayobj import populate_array

    array = context.make_array(array_type)(context, builder)
    populate_array(array, itemsize=array_type.dtype.bitwidth // 8, meminfo=None, **fields)
    return array._getvalue()


def define_operator(function: Any, operands: Iterable[Any], emit: Callable[..., Any]) -> None:
    """Let `function` take these operands, and give the first one's type by `emit(builder, ...)`."""
    from numba.core.typing.templates import ConcreteTemplate, infer_global

    first, *others = operands
    infer_global(function)(type("Typing", (ConcreteTemplate,), {"cases": [first(first, *others)]}))
    extending.lower_builtin(function, first, *others)(
        lambda _context, builder, _, values: emit(builder, *values)
    )
