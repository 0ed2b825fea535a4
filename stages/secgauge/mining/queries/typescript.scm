; In addition to javascript.scm.
(abstract_class_declaration name: (_) @name) @scope
