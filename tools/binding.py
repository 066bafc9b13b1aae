"""The part of the Python binding that follows from manifoldc.h.

It lists the fields of mc_options and mc_model, the metrics and the clusterers, so that adding
one of those needs no edit in manifoldc/_binding. The helpers that it calls are written there.
"""

import re
import textwrap

from header import Function, Header, Variable

# The NumPy dtype of each type of array. The header's bytes are all flags.
_DTYPES = {"const double*": "float64", "const int32_t*": "int32", "const uint8_t*": "bool"}
# The function in options.pxi that checks each type of option. An int32_t is a flag.
_READERS = {"size_t": "read_count", "double": "read_number", "int32_t": "read_flag"}
# The options that the binding sets itself, from the struct and from the arrays that it is given.
_DERIVED_OPTIONS = {"size", "box_size", "value_size", "row_stride", "column_stride"}
_CLUSTERER_PARAMETERS = ["workspace", "x", "n", "d", "options", "labels"]

_TEMPLATE = '''\
# Written from manifoldc.h by tools/binding.py; do not edit.

from manifoldc.core.header cimport mc_model

METRICS = {{
    {metrics}
}}


cdef class Options:
    """An mc_options: the core's defaults, with the keywords laid over them.

    Each option that is not an array can be read back as an attribute.
    """

    cdef mc_options values
    cdef tuple arrays  # keeps alive what `values` points at

    def __cinit__(
        self,
        *,
        {option_keywords}
    ):
        lib.mc_options_init(&self.values, sizeof(mc_options))
        {option_setters}
        self.arrays = (
            {option_arrays}
        )

    {option_properties}


ctypedef mc_status (*Clusterer)(
    mc_workspace*, const void*, size_t, size_t, const mc_options*, int32_t*
) noexcept nogil


cdef Clusterer find_clusterer(str method) except NULL:
    """Return the function that is called `method`, after its prefix."""
    {clusterers}
    raise ValueError(f"no method is called {{method!r}}")


MODEL_NUMBERS = (
    {model_numbers}
)
MODEL_DTYPES = {{
    {model_dtypes}
}}
# Filling a copy of this is quicker than growing a new dict, which shows in a small fit.
cdef dict BLANK_MODEL = dict.fromkeys([*MODEL_NUMBERS, *MODEL_DTYPES])


def model_lengths(dict model):
    """Return how many entries each array has, from the model's numbers alone."""
    return {{
        {model_lengths}
    }}


cdef dict copy_model(const mc_model* model):
    """Return each number as it is, and each array as bytes, or as None if it is NULL."""
    cdef dict copied = BLANK_MODEL.copy()
    {model_copies}
    return copied


cdef mc_model view_model(dict model) except *:
    """Return a struct that points into what `copy_model` returned."""
    cdef mc_model view
    {model_views}
    return view
'''


def binding_pxi(header: Header) -> str:
    """Return the text of the file that extension.pyx includes."""
    options = [
        field for field in header.structs["mc_options"] if field.name not in _DERIVED_OPTIONS
    ]
    model = header.structs["mc_model"]
    arrays = [field for field in model if field.is_array]
    return _fill(
        metrics=[f'"{_lowered(name)}": lib.{name},' for name in header.enums["mc_metric"]],
        option_keywords=[f"{field.name}=OMITTED," for field in options],
        option_setters=[_option_setter(field) for field in options],
        option_arrays=[f"{field.name}," for field in options if field.is_array],
        option_properties=[
            "\n\n".join(_option_property(field) for field in options if not field.is_array)
        ],
        clusterers=[_clusterer_case(each) for each in header.functions if _is_clusterer(each)],
        model_numbers=[f'"{field.name}",' for field in model if not field.is_array],
        model_dtypes=[f'"{field.name}": dtype("{_DTYPES[field.type]}"),' for field in arrays],
        model_lengths=[_model_length(field) for field in arrays],
        model_copies=[_model_copy(field) for field in model],
        model_views=[_model_view(field) for field in model],
    )


def _fill(**blocks: list[str]) -> str:
    """Put each block of lines into the template, indented as its placeholder is."""
    indented = {}
    for margin, name in re.findall(r"(?m)^( +)\{(\w+)\}$", _TEMPLATE):
        indented[name] = textwrap.indent("\n".join(blocks[name]), margin).lstrip()
    return _TEMPLATE.format(**indented)


def _lowered(constant: str) -> str:
    return constant.removeprefix("MC_").lower()


def _option_setter(field: Variable) -> str:
    target = f"self.values.{field.name}"
    if field.is_array:
        statement = f"{target} = <{field.type}>address_of({field.name})"
        if field.name == "box":
            statement += "\nself.values.box_size = 0 if box is None else box.size"
    elif field.name == "metric":
        statement = f"read_metric(metric, &{target})"
    else:
        statement = f'{_READERS[field.type]}(\n    "{field.name}", {field.name}, &{target}\n)'
    return f"if {field.name} is not OMITTED:\n" + textwrap.indent(statement, "    ")


def _option_property(field: Variable) -> str:
    value = f"self.values.{field.name}"
    if field.name == "metric":
        value = f"metric_name({value})"
    elif field.type == "int32_t":
        value = f"flag_or_none({value})"
    return f"@property\ndef {field.name}(self):\n    return {value}"


def _is_clusterer(function: Function) -> bool:
    return [each.name for each in function.parameters] == _CLUSTERER_PARAMETERS


def _clusterer_case(function: Function) -> str:
    return f'if method == "{function.name.removeprefix("mc_")}":\n    return lib.{function.name}'


def _length(array: Variable, spelling: str) -> str:
    """Return the length of a model's array, with each field that it names put into `spelling`."""
    stated = re.match(r"\[(.+?)\]", array.comment)
    expression = stated[1] if stated else "n_rows"
    return re.sub(r"[a-z]\w*", lambda name: spelling.format(name[0]), expression)


def _model_length(array: Variable) -> str:
    length = _length(array, 'model["{}"]')
    return f'"{array.name}": {length},'


def _model_copy(field: Variable) -> str:
    value = f"model.{field.name}"
    if field.is_array:
        value = f"copy_array(\n    {value}, {_length(field, 'model.{}')}, sizeof({value}[0])\n)"
    return f'copied["{field.name}"] = {value}'


def _model_view(field: Variable) -> str:
    value = f'model["{field.name}"]'
    if field.is_array:
        value = f"<{field.type}>address_of({value})"
    return f"view.{field.name} = {value}"
