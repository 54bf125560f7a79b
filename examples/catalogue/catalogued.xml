<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written: see examples/README.md. -->
<collection xmlns="http://www.loc.gov/MARC21/slim">
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0001</controlfield>
  <datafield tag="245" ind1="0" ind2="2"><subfield code="a">A field guide to the birds of coast and marsh.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0002</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Owls and how they hunt at night.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0003</controlfield>
  <datafield tag="245" ind1="0" ind2="4"><subfield code="a">The migration of geese, cranes and other birds.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0004</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Learning bird song in spring.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0005</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Nest boxes and feeders for garden birds.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0006</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Hedges and berries that bring birds to the garden.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Birds</subfield><subfield code="0">http://example.org/subjects/birds</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0007</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Mushrooms of the northern forest.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0008</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Poisonous fungi and their doubles.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0009</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Moulds, yeasts and the hidden life of fungi.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0010</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Cooking with wild mushrooms: sixty recipes.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0011</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Drying and pickling mushrooms in the kitchen.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0012</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Growing mushrooms on logs in the garden.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Fungi</subfield><subfield code="0">http://example.org/subjects/fungi</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0013</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Bread and pastry recipes for a small kitchen.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0014</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Soups and stews for winter.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0015</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Quick suppers: cooking for one.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0016</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">From vegetable garden to kitchen, with recipes.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Cooking</subfield><subfield code="0">http://example.org/subjects/cooking</subfield><subfield code="2">local</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0017</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Pruning roses and fruit trees.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0018</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Compost, soil and seeds for a first garden.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0019</controlfield>
  <datafield tag="245" ind1="0" ind2="2"><subfield code="a">A year in the greenhouse.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
<record>
  <leader>00000nam a2200000 i 4500</leader>
  <controlfield tag="001">ex0020</controlfield>
  <datafield tag="245" ind1="0" ind2="0"><subfield code="a">Planting a shady garden.</subfield></datafield>
  <datafield tag="650" ind1=" " ind2="7"><subfield code="a">Gardening</subfield><subfield code="0">http://example.org/subjects/gardening</subfield><subfield code="2">local</subfield></datafield>
</record>
</collection>
