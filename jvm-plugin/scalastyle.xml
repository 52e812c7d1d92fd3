<scalastyle>
  <name>Ferro</name>
  <check level="error" enabled="true" class="org.scalastyle.file.FileTabChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.file.WhitespaceEndOfLineChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.file.NewLineAtEofChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.ClassNamesChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.ObjectNamesChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.EqualsHashCodeChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.CovariantEqualsChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.NoCloneChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.NoFinalizeChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.NotImplementedErrorUsage"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.ProcedureDeclarationChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.PublicMethodsHaveTypeChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.RedundantIfChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.ReturnChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.SimplifyBooleanExpressionChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.StructuralTypeChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.scalariform.UppercaseLChecker"/>
  <check level="error" enabled="true" class="org.scalastyle.file.FileLengthChecker">
    <parameters><parameter name="maxFileLength">500</parameter></parameters>
  </check>
</scalastyle>
