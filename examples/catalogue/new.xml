<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written: see examples/README.md. -->
<collection xmlns="http://www.loc.gov/MARC21/slim">
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0021</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Birds of the winter garden.</subfield></datafield>
  <datafield tag="520" ind1=" " ind2=" "><subfield code="a">Which birds visit feeders, and what to plant for them.</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0022</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Mushroom soups.</subfield></datafield>
  <datafield tag="520" ind1=" " ind2=" "><subfield code="a">Recipes for wild mushrooms.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
</collection>
