; In addition to c.scm.
(template_declaration (function_definition declarator: (_) @declarator body: (_))) @function

(class_specifier name: (_) @name body: (_)) @scope
(struct_specifier name: (_) @name body: (_)) @scope

(call_expression function: (template_function name: (_) @call))
(call_expression function: (field_expression argument: (_) @receiver field: (_) @call))
(call_expression function: (qualified_identifier scope: (_) @receiver name: (_) @call))

(using_declaration) @import
