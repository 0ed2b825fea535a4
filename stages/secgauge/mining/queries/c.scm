(function_definition declarator: (_) @declarator body: (_)) @function
(function_definition (storage_class_specifier "static")) @private

(call_expression function: (identifier) @call)

(preproc_include) @import
(comment) @comment
